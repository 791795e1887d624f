--- Tells the server of other tools' diagnostics, which Fix needs. Neovim sends it only its own.
local M = {}

local function position(buffer, row, column, encoding)
  local line = vim.api.nvim_buf_get_lines(buffer, row, row + 1, false)[1] or ''
  return { line = row, character = vim.str_utfindex(line, encoding, column, false) }
end

--- Every diagnostic on the lines of `range`, the gravest first.
---@return lsp.Diagnostic[]
local function within(buffer, range, encoding)
  local found = vim.tbl_filter(function(each)
    return each.lnum <= range['end'].line and range.start.line <= each.end_lnum
  end, vim.diagnostic.get(buffer))
  table.sort(found, function(one, other)
    return one.severity < other.severity
  end)
  return vim.tbl_map(function(each)
    return {
      range = {
        start = position(buffer, each.lnum, each.col, encoding),
        ['end'] = position(buffer, each.end_lnum, each.end_col, encoding),
      },
      message = each.message,
      severity = each.severity,
      source = each.source,
    }
  end, found)
end

--- Has `client` add them to each request for code actions, whichever plugin makes it.
---@param client vim.lsp.Client
function M.pass_on(client)
  local request = client.request
  function client:request(method, params, ...)
    if method == 'textDocument/codeAction' then
      local buffer = vim.uri_to_bufnr(params.textDocument.uri)
      params = vim.deepcopy(params) -- Other servers may be sent the same table.
      params.context.diagnostics = within(buffer, params.range, self.offset_encoding)
    end
    return request(self, method, params, ...)
  end
end

return M
