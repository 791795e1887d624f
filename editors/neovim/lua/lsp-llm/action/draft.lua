--- A model's new version of some lines. It follows them while the rest of the buffer changes.
local cursor = require('lsp-llm.cursor')

local diff = vim.text.diff or vim.diff

---@class lsp-llm.Hunk Lines to put in the place of others.
---@field row integer From 0.
---@field removed integer
---@field added string[]

---@class lsp-llm.Draft
---@field buffer integer
---@field private base string[] The buffer's lines that it was made for.
---@field private row integer Where `old` starts in them, from 0.
---@field private old string[]
---@field private hunks lsp-llm.Hunk[] In `old`.
local Draft = {}
Draft.__index = Draft

---@return lsp-llm.Hunk[]
local function compare(old, new)
  local function text(lines)
    return #lines > 0 and table.concat(lines, '\n') .. '\n' or ''
  end
  return vim.tbl_map(function(hunk)
    local old_line, removed, new_line, added = unpack(hunk)
    return {
      row = removed == 0 and old_line or old_line - 1,
      removed = removed,
      added = vim.list_slice(new, new_line, new_line + added - 1),
    }
  end, diff(text(old), text(new), { result_type = 'indices' }))
end

--- The whole lines of `range`, before and after the edits.
---@return integer row, string[] old, string[] new
local function lines_of(base, range, edits, encoding)
  local first, last = range.start.line, range['end'].line
  local old, starts, length = {}, {}, 0
  for row = first, last do
    table.insert(old, base[row + 1] or '')
    starts[row], length = length, length + #old[#old] + 1
  end
  local function offset(position)
    local line = base[position.line + 1] or ''
    return starts[position.line] + vim.str_byteindex(line, encoding, position.character, false)
  end
  local text, pieces, done = table.concat(old, '\n'), {}, 0
  for _, edit in ipairs(edits) do
    vim.list_extend(pieces, { text:sub(done + 1, offset(edit.range.start)), edit.newText })
    done = offset(edit.range['end'])
  end
  local new = vim.split(table.concat(pieces) .. text:sub(done + 1), '\r?\n')
  -- A buffer has no line after its last line break, and an empty one has a line too many.
  if (last >= #base or vim.deep_equal(base, { '' })) and new[#new] == '' then
    table.remove(new)
  end
  return first, vim.list_slice(old, 1, #base - first), new
end

---@param base string[] The lines that the ranges are in.
---@param range lsp.Range The code that the model rewrote.
---@param edits lsp.TextEdit[] Within it, in the order of the text.
function Draft.new(buffer, base, range, edits, encoding)
  local row, old, new = lines_of(base, range, edits, encoding)
  local draft = { buffer = buffer, base = base, row = row, old = old, hunks = compare(old, new) }
  return setmetatable(draft, Draft)
end

--- For a text that is still being written: the lines that it has not reached are not removed.
function Draft:leave_the_rest()
  local last = self.hunks[#self.hunks]
  if last and last.removed > 0 and last.row + last.removed == #self.old then
    if #last.added == 1 and vim.startswith(self.old[last.row + 1], last.added[1]) then
      last.added = {}
    end
    last.removed = 0
  end
  return self
end

--- Where a row of the text that the draft was made for is now.
function Draft:follow(row)
  local moved = 0
  for _, hunk in ipairs(compare(self.base, vim.api.nvim_buf_get_lines(self.buffer, 0, -1, true))) do
    if hunk.row + hunk.removed <= row then
      moved = moved + #hunk.added - hunk.removed
    end
  end
  return math.min(row + moved, vim.api.nvim_buf_line_count(self.buffer))
end

--- Where the lines are now.
---@return integer row From 0.
---@return boolean intact Whether they are still as the model saw them.
function Draft:place()
  local row = self:follow(self.row)
  local there = vim.api.nvim_buf_get_lines(self.buffer, row, row + #self.old, false)
  return row, vim.deep_equal(there, self.old)
end

--- What differs, for lines that start at `row`.
---@return lsp-llm.Hunk[]
function Draft:hunks_at(row)
  return vim.tbl_map(function(hunk)
    return vim.tbl_extend('force', hunk, { row = row + hunk.row })
  end, self.hunks)
end

--- Makes the change in the current buffer, as one undo step.
---@return boolean # False, and nothing is done, if the lines have changed.
function Draft:apply()
  local row, intact = self:place()
  if intact then
    cursor.end_undo_step()
    for hunk in vim.iter(self:hunks_at(row)):rev() do
      vim.api.nvim_buf_set_lines(0, hunk.row, hunk.row + hunk.removed, true, hunk.added)
    end
    cursor.end_undo_step()
  end
  return intact
end

return Draft
