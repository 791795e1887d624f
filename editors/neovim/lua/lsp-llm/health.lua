--- :checkhealth lsp-llm
local M = {}

local health = vim.health
local PATIENCE_MS = 5000

local function check_server(client)
  local params = { command = 'lsp-llm.status' }
  local reply = client:request_sync('workspace/executeCommand', params, PATIENCE_MS)
  if not (reply and reply.result) then
    return health.error('The server does not answer.', 'Run `lsp-llm doctor` in a terminal.')
  end
  local report = reply.result
  local summary = ('Server %s: %s'):format(report.version, require('lsp-llm.notices').describe(report))
  if report.state == 'error' then
    health.error(summary, 'Run `lsp-llm doctor` in a terminal.')
  else
    health.ok(summary)
  end
  health.info('Log: ' .. report.log_file)
end

function M.check()
  health.start('lsp-llm')
  if vim.fn.has('nvim-0.11') == 0 then
    return health.error('Neovim 0.11 or newer is needed.')
  end
  health.ok(
    vim.lsp.inline_completion and 'Suggestions show as ghost text.'
      or 'Suggestions show in the popup. Ghost text needs Neovim 0.12.'
  )

  local server = require('lsp-llm.server')
  local problem, client = server.missing_program(), server.client()
  health.info('Command: ' .. vim.inspect(server.cmd()))
  if vim.fn.exists(':LspLlm') ~= 2 then
    health.error('The plugin is not set up.', "Call require('lsp-llm').setup().")
  elseif problem then
    health.error(problem)
  elseif client then
    check_server(client)
  else
    health.warn('The server is not running.', 'Open a file. If one is open, try `:LspLlm restart`.')
  end
end

return M
