--- Answers `lsp-llm/relay`: passes a request on to a document's other language servers.
local M = {}

local diagnostics = require('lsp-llm.relay.diagnostics')
local positions = require('lsp-llm.relay.positions')
local server = require('lsp-llm.server')

--- Neovim tells a handler no request's id, so `$/cancelRequest` cannot end the wait sooner.
local PATIENCE_MS = 10000

--- The methods that change nothing. "items" marks those whose items can be resolved.
local METHODS = {
  ['textDocument/definition'] = 'plain',
  ['textDocument/typeDefinition'] = 'plain',
  ['textDocument/references'] = 'plain',
  ['textDocument/hover'] = 'plain',
  ['textDocument/signatureHelp'] = 'plain',
  ['textDocument/completion'] = 'items',
  ['textDocument/codeAction'] = 'items',
  ['completionItem/resolve'] = 'resolve',
  ['codeAction/resolve'] = 'resolve',
}

--- Whether the client would get the file if it were opened.
local function would_serve(client, path)
  local function holds_it(folder)
    return vim.fs.relpath(vim.uri_to_fname(folder.uri), path) ~= nil
  end
  return vim.list_contains(client.config.filetypes or {}, vim.filetype.match({ filename = path }))
    and vim.iter(client.workspace_folders or {}):any(holds_it)
end

--- What to send to which client.
---@return table<vim.lsp.Client, table>
local function requests_for(method, params, uri, encoding)
  local buffer, all, of_owners = positions.loaded_buffer(uri), {}, {}
  for _, client in ipairs(server.others(buffer)) do
    if client:supports_method(method, buffer) and (buffer or would_serve(client, vim.uri_to_fname(uri))) then
      all[client] = positions.convert(vim.deepcopy(params), uri, encoding, client.offset_encoding)
      local wanted = buffer and vim.tbl_get(params, 'context', 'diagnostics')
      local own = wanted and diagnostics.originals(client, buffer, wanted) or {}
      if own[1] then
        all[client].context.diagnostics, of_owners[client] = own, all[client]
      end
    end
  end
  return next(of_owners) and of_owners or all
end

local function is_empty(result)
  local body = type(result) == 'table' and (result.items or result.signatures or result.contents or result)
  body = type(body) == 'table' and body.value or body
  return not body or body == vim.NIL or body == '' or (type(body) == 'table' and next(body) == nil)
end

--- Suspends the handler, and not Neovim, until one of the clients has something to say.
---@return table? result, vim.lsp.Client? from
local function first_answer(method, requests)
  local handler, timer = coroutine.running(), assert(vim.uv.new_timer())
  local awaited, ids = vim.tbl_count(requests), {}
  local finish = vim.schedule_wrap(function(...)
    if not timer:is_closing() then
      timer:close()
      for client, id in pairs(ids) do
        if client.requests[id] then
          client:cancel_request(id)
        end
      end
      coroutine.resume(handler, ...)
    end
  end)
  timer:start(awaited > 0 and PATIENCE_MS or 0, 0, finish)
  for client, params in pairs(requests) do
    -- With no buffer named, the pending changes of all buffers are sent first.
    ids[client] = select(2, client:request(method, params, function(_, result)
      awaited = awaited - 1
      if not is_empty(result) then
        finish(result, client)
      elseif awaited == 0 then
        finish()
      end
    end))
  end
  return coroutine.yield()
end

--- Some servers, such as TypeScript's, give a quick fix's edit as its command's argument.
local function lift_edit(action)
  local command = type(action.command) == 'table' and action.command or action
  local argument = vim.tbl_get(command, 'arguments', 1)
  if not action.edit and type(argument) == 'table' and (argument.changes or argument.documentChanges) then
    action.edit, action.command, action.arguments = argument, nil, nil
  end
end

local function ask(method, params, encoding)
  local uri = params.textDocument.uri
  local result, client = first_answer(method, requests_for(method, params, uri, encoding))
  if result and METHODS[method] == 'items' then
    local shared = vim.tbl_get(result, 'itemDefaults', 'data')
    for _, item in ipairs(result.items or result) do
      lift_edit(item)
      item.data = { client = client.id, uri = uri, data = item.data or shared }
    end
  end
  return result and positions.convert(result, uri, client.offset_encoding, encoding)
end

--- Goes to the client that `ask` named in the item's data.
local function resolve(method, item, encoding)
  local origin = item.data
  local client = vim.lsp.get_client_by_id(origin.client)
  if not (client and client:supports_method(method, positions.loaded_buffer(origin.uri))) then
    return item
  end
  item.data = origin.data
  positions.convert(item, origin.uri, encoding, client.offset_encoding)
  local resolved = first_answer(method, { [client] = item })
  if resolved then
    resolved.data = origin
    return positions.convert(resolved, origin.uri, client.offset_encoding, encoding)
  end
end

--- Handles `lsp-llm/relay`. A fault is for the log: the user asked for nothing.
function M.on_request(_, request, context)
  local kind = METHODS[request.method]
  if not kind then
    return vim.NIL
  end
  local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
  local ok, result = pcall(kind == 'resolve' and resolve or ask, request.method, request.params, encoding)
  if not ok then
    vim.lsp.log.error('lsp-llm/relay', result)
  end
  return ok and result or vim.NIL
end

return M
