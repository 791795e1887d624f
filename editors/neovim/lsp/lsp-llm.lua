local action = require('lsp-llm.action')
local buffers = require('lsp-llm.buffers')
local notices = require('lsp-llm.notices')
local private = require('lsp-llm.private')
local windows = require('lsp-llm.windows')

local function on_progress(err, params, context)
  if not action.on_progress(params) then
    notices.on_progress(params)
    vim.lsp.handlers['$/progress'](err, params, context)
  end
end

--- Neovim would apply an edit for version 0 to any text, over the first keys typed in a file, and
--- would print the label for each piece of a chat's answer.
local function apply_edit(err, params, context)
  for _, change in ipairs(params.edit.documentChanges or {}) do
    local version = vim.tbl_get(change, 'textDocument', 'version')
    if type(version) == 'number' and version ~= private.version(buffers.of(change.textDocument.uri)) then
      return { applied = false, failureReason = 'The document has changed.' }
    end
  end
  params.label = nil
  return windows.following_chats(function()
    return vim.lsp.handlers['workspace/applyEdit'](err, params, context)
  end)
end

---@type vim.lsp.Config
return {
  cmd = { 'lsp-llm' },
  root_dir = function(buffer, on_dir)
    if vim.bo[buffer].buftype == '' then
      buffers.make_room_for(buffer)
      on_dir(vim.fs.root(buffer, '.git'))
    end
  end,
  -- One server for all projects, since each server loads a model.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  -- The server starts on a suggestion as soon as it hears of a key.
  flags = { debounce_text_changes = 0 },
  commands = { ['lsp-llm.action'] = action.run },
  on_exit = notices.on_exit,
  on_init = require('lsp-llm.relay.diagnostics').add_to_code_actions,
  handlers = {
    ['$/progress'] = on_progress,
    ['lsp-llm/proposal'] = action.on_proposal,
    ['lsp-llm/relay'] = require('lsp-llm.relay').on_request,
    ['lsp-llm/status'] = notices.on_status,
    ['window/showMessage'] = notices.on_message,
    ['window/showMessageRequest'] = notices.on_question,
    ['window/showDocument'] = windows.on_show_document,
    ['workspace/applyEdit'] = apply_edit,
  },
}
