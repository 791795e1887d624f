--- Where the user is.
local M = {}

local private = require('lsp-llm.private')

---@class lsp-llm.Place A position in one version of a buffer.
---@field buffer integer
---@field version integer
---@field row integer From 0.
---@field column integer In bytes, from 0.

---@return lsp-llm.Place
function M.place()
  local buffer = vim.api.nvim_get_current_buf()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return { buffer = buffer, version = private.version(buffer), row = row - 1, column = column }
end

---@param place? lsp-llm.Place
function M.is_at(place)
  return vim.deep_equal(place, M.place())
end

function M.is_inserting()
  return vim.startswith(vim.api.nvim_get_mode().mode, 'i')
end

--- The cursor as the server's requests and notifications give it.
function M.params(client)
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  params.textDocument.version = M.place().version
  return params
end

--- Whole lines, or without them the cursor, as `lsp-llm.action` takes them.
---@param first? integer From 1.
---@param last? integer
function M.code(client, first, last)
  local here = M.params(client)
  local range = { start = here.position, ['end'] = vim.deepcopy(here.position) }
  if first then
    local length = vim.str_utfindex(vim.fn.getline(last), client.offset_encoding)
    range.start, range['end'] = { line = first - 1, character = 0 }, { line = last - 1, character = length }
  end
  return { uri = here.textDocument.uri, range = range }
end

--- Setting this option ends the current undo step, in Insert mode too.
function M.end_undo_step()
  vim.go.undolevels = vim.go.undolevels
end

--- Moves the cursor past `text`, which starts at `row` and `column`.
function M.move_past(text, row, column)
  local lines = vim.split(text, '\n')
  local last_row = math.min(row + #lines, vim.api.nvim_buf_line_count(0))
  vim.api.nvim_win_set_cursor(0, { last_row, (#lines == 1 and column or 0) + #lines[#lines] })
end

---@param position lsp.Position
---@param bytes_back? integer
function M.move_to(position, encoding, bytes_back)
  local column = vim.str_byteindex(vim.fn.getline(position.line + 1), encoding, position.character, false)
  vim.fn.cursor(position.line + 1, math.max(column + 1 - (bytes_back or 0), 1))
end

--- Selects `range`, so that typing replaces it. From Normal mode.
---@param range lsp.Range Not empty.
function M.select(range, encoding)
  M.move_to(range.start, encoding)
  vim.cmd('normal! v')
  M.move_to(range['end'], encoding, vim.o.selection == 'exclusive' and 0 or 1)
  vim.cmd('normal! ' .. vim.keycode('<C-g>'))
end

return M
