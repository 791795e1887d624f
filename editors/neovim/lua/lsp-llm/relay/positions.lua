--- Turns the positions in an LSP value from one server's encoding into another's.
local M = {}

--- What these hold is their server's own business.
local OPAQUE = { data = true, arguments = true }

--- The buffer of a file that is open. No other file gets one by being asked about.
---@return integer?
function M.loaded_buffer(uri)
  return vim.fn.bufloaded(vim.uri_to_fname(uri)) == 1 and vim.uri_to_bufnr(uri) or nil
end

---@return fun(row: integer): string
local function line_reader(uri)
  local buffer = M.loaded_buffer(uri)
  if buffer then
    return function(row)
      return vim.api.nvim_buf_get_lines(buffer, row, row + 1, false)[1] or ''
    end
  end
  local path = vim.uri_to_fname(uri)
  local lines = vim.fn.filereadable(path) == 1 and vim.fn.readfile(path) or {}
  return function(row)
    return lines[row + 1] or ''
  end
end

--- Changes `value` in place, and returns it.
---@param uri string The document that a position is in, unless the value names another.
---@param from string The encoding that it has.
---@param to string
function M.convert(value, uri, from, to)
  local readers = vim.defaulttable(line_reader)

  local function visit(node, within)
    if type(node.line) == 'number' and type(node.character) == 'number' then
      local line = node.character > 0 and readers[within](node.line) or ''
      if line:find('[\128-\255]') then
        node.character = vim.str_utfindex(line, to, vim.str_byteindex(line, from, node.character, false))
      end
      return
    end
    local named = node.uri or node.targetUri or vim.tbl_get(node, 'textDocument', 'uri')
    for key, child in pairs(node) do
      if key == 'changes' and type(child) == 'table' then
        for changed, edits in pairs(child) do
          visit(edits, changed)
        end
      elseif type(child) == 'table' and not OPAQUE[key] then
        visit(child, key ~= 'originSelectionRange' and named or within)
      end
    end
  end

  if from ~= to then
    visit(value, uri)
  end
  return value
end

return M
