--- The :LspLlm command.
local M = {}

local notices = require('lsp-llm.notices')
local server = require('lsp-llm.server')

local NAMES = { 'chat', 'preview', 'retrain', 'rollback', 'status', 'stop', 'toggle' }

local function complain(message)
  vim.notify('lsp-llm: ' .. message, vim.log.levels.ERROR)
end

local function is_chat()
  return vim.api.nvim_buf_get_name(0):match('%.chat%.md$') ~= nil
end

local function show(text)
  vim.cmd.new()
  vim.bo.buftype, vim.bo.bufhidden, vim.bo.swapfile = 'nofile', 'wipe', false
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(text, '\n'))
  vim.bo.modifiable = false
end

local function run(name)
  if not vim.list_contains(NAMES, name) then
    return complain(('Use one of %s.'):format(table.concat(NAMES, ', ')))
  end
  local client = server.client()
  if not client then
    return complain('The server is not running. Open a file, or see `:checkhealth lsp-llm`.')
  end
  local params = { command = 'lsp-llm.' .. name }
  if name == 'chat' and is_chat() then
    params.arguments = { { uri = vim.uri_from_bufnr(0) } }
  elseif name == 'preview' then
    local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
    params.arguments = { { uri = place.textDocument.uri, position = place.position } }
  end
  client:request('workspace/executeCommand', params, function(err, result)
    if err then
      complain(err.message)
    elseif name == 'preview' then
      show(result.text)
    elseif name == 'status' then
      vim.notify('lsp-llm: ' .. notices.describe(result))
    end
  end)
end

function M.create()
  vim.api.nvim_create_user_command('LspLlm', function(command)
    run(command.fargs[1] or 'status')
  end, {
    nargs = '?',
    desc = 'Chat, retrain, pause or inspect lsp-llm',
    complete = function(lead)
      return vim.tbl_filter(function(name)
        return vim.startswith(name, lead)
      end, NAMES)
    end,
  })
end

return M
