--- One next edit from the server: where it is, whether it still fits, and how to apply it.
local buffers = require('lsp-llm.buffers')
local cursor = require('lsp-llm.cursor')
local private = require('lsp-llm.private')
local server = require('lsp-llm.server')
local windows = require('lsp-llm.windows')

---@class lsp-llm.Proposal
---@field client vim.lsp.Client
---@field edit table As the server sent it.
---@field buffer integer The buffer to change, which may not be loaded yet.
---@field row integer Where the edit starts, from 0.
---@field private versions table<integer, integer> By buffer, the texts that it was made for.
local Proposal = {}
Proposal.__index = Proposal

---@param asked_at lsp-llm.Place
function Proposal.new(client, edit, asked_at)
  local buffer = buffers.of(edit.textDocument.uri)
  local versions = { [asked_at.buffer] = asked_at.version }
  if type(edit.textDocument.version) == 'number' then
    versions[buffer] = edit.textDocument.version
  end
  local row = edit.range.start.line
  local proposal = { client = client, edit = edit, buffer = buffer, row = row, versions = versions }
  return setmetatable(proposal, Proposal)
end

--- Whether it changes nothing, and only leads to a place.
function Proposal:is_jump()
  return self.edit.text == '' and vim.deep_equal(self.edit.range.start, self.edit.range['end'])
end

--- The lines that the edit touches, cut at the two ends of its range.
---@return string before, string old, string after
function Proposal:surroundings()
  local range, lines = self.edit.range, {}
  for row = range.start.line, range['end'].line do
    table.insert(lines, vim.api.nvim_buf_get_lines(self.buffer, row, row + 1, false)[1] or '')
  end
  local function column(line, position)
    return vim.str_byteindex(line, self.client.offset_encoding, position.character, false)
  end
  local before = lines[1]:sub(1, column(lines[1], range.start))
  local after = lines[#lines]:sub(column(lines[#lines], range['end']) + 1)
  return before, table.concat(lines, '\n'):sub(#before + 1, -#after - 1), after
end

--- Whether the text is still the one that the edit was made for.
function Proposal:fits()
  for buffer, version in pairs(self.versions) do
    if private.version(buffer) ~= version then
      return false
    end
  end
  if self.client:is_stopped() or not vim.api.nvim_buf_is_valid(self.buffer) then
    return false
  end
  if not vim.api.nvim_buf_is_loaded(self.buffer) then
    return true -- It is checked again once the user has gone there.
  end
  local _, old = self:surroundings()
  local is_within = self.row <= vim.api.nvim_buf_line_count(self.buffer)
  return is_within and old == self.edit.old and vim.bo[self.buffer].modifiable
end

--- Whether the current window shows all of the text to change, or has its cursor there.
function Proposal:is_in_view()
  if self.buffer ~= vim.api.nvim_get_current_buf() then
    return false
  end
  local first = math.min(self.row + 1, vim.fn.line('$'))
  local last = math.min(self.edit.range['end'].line + 1, vim.fn.line('$'))
  local is_drawn = vim.fn.screenpos(0, first, #self:surroundings() + 1).row > 0
  local ends_in_view = last <= vim.fn.line('w$') or vim.fn.line('.') == first
  return is_drawn and ends_in_view and vim.fn.foldclosed(first) == -1
end

--- Takes the cursor to the edit, so that CTRL-O leads back.
function Proposal:go_there()
  cursor.end_undo_step()
  vim.cmd("normal! m'")
  if self.buffer ~= vim.api.nvim_get_current_buf() then
    if vim.fn.bufwinid(self.buffer) == -1 and not vim.wo.winfixbuf then
      vim.cmd('hide buffer ' .. self.buffer)
      vim.bo.buflisted = true
    else
      windows.show(self.buffer, true)
    end
    -- Opening the file gave it a version.
    self.versions[self.buffer] = self.versions[self.buffer] or private.version(self.buffer)
  end
  cursor.move_past('', self.row, 0)
  vim.cmd('normal! zvzz') -- This would take the cursor off the end of a line.
  cursor.move_past('', self.row, #self:surroundings())
end

--- Makes the edit in the current buffer as one undo step.
function Proposal:apply()
  local before, _, after = self:surroundings()
  local text, end_row = self.edit.text, self.edit.range['end'].line
  cursor.end_undo_step()
  if end_row < vim.api.nvim_buf_line_count(0) then
    local end_column = #vim.fn.getline(end_row + 1) - #after
    vim.api.nvim_buf_set_text(0, self.row, #before, end_row, end_column, vim.split(text, '\n'))
  else -- The range ends past the file's last line break, where a buffer has no line.
    local lines = vim.split(before .. text, '\n')
    if lines[#lines] == '' then
      table.remove(lines)
    end
    vim.api.nvim_buf_set_lines(0, self.row, -1, true, lines)
  end
  cursor.end_undo_step()
  cursor.move_past(text, self.row, #before)
end

--- The text to type over once the edit is made, if there is any.
---@return lsp.Range?
function Proposal:placeholder()
  local range = self.edit.selection
  return type(range) == 'table' and not vim.deep_equal(range.start, range['end']) and range or nil
end

function Proposal:credit()
  server.credit(self.client, self.edit.command)
end

function Proposal:dismiss()
  server.execute(self.client, 'dismissEdit', { id = self.edit.id })
end

return Proposal
