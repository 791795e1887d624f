--- Tells the server of other tools' diagnostics. Neovim sends a server only its own.
local M = {}

local buffers = require('lsp-llm.buffers')
local positions = require('lsp-llm.relay.positions')
local private = require('lsp-llm.private')
local server = require('lsp-llm.server')

--- In the place of a version: Neovim has cancelled the pull, which pyright answers with no errors.
local SUPERSEDED = -1

--- By buffer and client, the version that its last report was for; false if it did not say.
---@type table<integer, table<integer, integer|false>>
local versions = {}
---@type table<integer, lsp.Diagnostic[]> What was last sent of each buffer.
local sent = {}

---@param diagnostics vim.Diagnostic[]
---@return lsp.Diagnostic[]
local function for_lsp(diagnostics, buffer, encoding)
  local converted = vim.tbl_map(function(each)
    local original = vim.tbl_get(each, 'user_data', 'lsp') or {}
    return {
      range = {
        start = { line = each.lnum, character = each.col },
        ['end'] = { line = each.end_lnum, character = each.end_col },
      },
      message = each.message,
      severity = each.severity,
      source = each.source,
      code = each.code,
      tags = original.tags,
      data = original.data,
    }
  end, diagnostics)
  return positions.convert(converted, vim.uri_from_bufnr(buffer), 'utf-8', encoding)
end

--- What a client has reported, by push or by pull. Only a namespace's name tells whose it is.
---@return vim.Diagnostic[]
local function reported_by(client, buffer)
  local mark = ('.lsp.%s.%d.'):format(client.name, client.id)
  return vim.tbl_filter(function(each)
    return (vim.diagnostic.get_namespace(each.namespace).name .. '.'):find(mark, 1, true) ~= nil
  end, vim.diagnostic.get(buffer))
end

--- The client's own diagnostics that `wanted` stand for, as it sent them.
---@param wanted lsp.Diagnostic[]
---@return lsp.Diagnostic[]
function M.originals(client, buffer, wanted)
  return vim.lsp.diagnostic.from(vim.tbl_filter(function(each)
    return vim.iter(wanted):any(function(one)
      return one.message == each.message and one.range.start.line == each.lnum
    end)
  end, reported_by(client, buffer)))
end

--- Sends all the other servers' diagnostics together, with a version if they all state the same.
---@param is_report boolean Whether to send them even if they are the same as before.
local send = vim.schedule_wrap(function(buffer, is_report)
  local ours, all, stated = server.client(), {}, {}
  if not (ours and vim.api.nvim_buf_is_valid(buffer)) then
    return
  end
  for _, client in ipairs(server.others()) do
    local found, version = reported_by(client, buffer), (versions[buffer] or {})[client.id]
    vim.list_extend(all, for_lsp(found, buffer, ours.offset_encoding))
    if found[1] or version ~= nil then
      stated[version or false] = true
    end
  end
  local is_news = is_report and next(stated) ~= nil or not vim.deep_equal(all, sent[buffer] or {})
  if is_news and not stated[SUPERSEDED] then
    sent[buffer] = all
    local version = vim.tbl_count(stated) == 1 and next(stated) or nil
    local params = { uri = vim.uri_from_bufnr(buffer), version = version, diagnostics = all }
    ours:notify('lsp-llm/diagnostics', params)
  end
end)

--- Neovim keeps no report's version, so it is noted on the way to the usual handler.
---@param place_of fun(result: table, context: lsp.HandlerContext): string, integer?
local function note_versions(method, place_of)
  local usual = vim.lsp.handlers[method]
  vim.lsp.handlers[method] = function(err, result, context, ...)
    if result and not server.is_ours(vim.lsp.get_client_by_id(context.client_id)) then
      local uri, version = place_of(result, context)
      local buffer = positions.loaded_buffer(uri)
      if buffer then
        versions[buffer] = versions[buffer] or {}
        versions[buffer][context.client_id] = type(version) == 'number' and version
        send(buffer, true)
      end
    end
    return usual(err, result, context, ...)
  end
end

--- Sends `lsp-llm/diagnostics` from now on.
function M.start()
  note_versions('textDocument/publishDiagnostics', function(params)
    return params.uri, params.version
  end)
  note_versions('textDocument/diagnostic', function(_, context)
    local is_current = context.version == private.version(context.bufnr)
    return context.params.textDocument.uri, is_current and context.version or SUPERSEDED
  end)

  local group = vim.api.nvim_create_augroup('lsp-llm.diagnostics', {})
  local function on(event, callback)
    vim.api.nvim_create_autocmd(event, { group = group, callback = callback })
  end
  on('DiagnosticChanged', function(event)
    send(event.buf, false)
  end)
  on('LspAttach', function(event)
    send(event.buf, server.is_ours(vim.lsp.get_client_by_id(event.data.client_id)))
  end)
  on('BufUnload', function(event)
    versions[event.buf] = nil
  end)
end

--- Has `client` add every diagnostic on the lines, a linter's too, to each request for code
--- actions, whichever plugin makes it. The gravest come first.
---@param client vim.lsp.Client
function M.add_to_code_actions(client)
  local request = client.request
  function client:request(method, params, ...)
    if method == 'textDocument/codeAction' then
      local buffer, range = buffers.of(params.textDocument.uri), params.range
      local found = vim.tbl_filter(function(each)
        return each.lnum <= range['end'].line and range.start.line <= each.end_lnum
      end, vim.diagnostic.get(buffer))
      table.sort(found, function(one, other)
        return one.severity < other.severity
      end)
      params = vim.deepcopy(params) -- Other servers may be sent the same table.
      params.context.diagnostics = for_lsp(found, buffer, self.offset_encoding)
    end
    return request(self, method, params, ...)
  end
end

return M
