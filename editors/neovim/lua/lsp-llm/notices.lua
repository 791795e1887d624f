--- What the server tells the user.
local M = {}

local levels = vim.log.levels
local LEVEL_OF_MESSAGE_TYPE = { levels.ERROR, levels.WARN, levels.INFO }

local status = { state = 'idle', enabled = true }
local fetched = false

function M.on_message(_, params)
  vim.notify(params.message, LEVEL_OF_MESSAGE_TYPE[params.type] or levels.DEBUG)
end

function M.on_status(_, new)
  status = new
  if new.state == 'downloading' or new.state == 'converting' then
    fetched = true
    vim.notify(('lsp-llm: %s the model. `:LspLlm status` shows how far.'):format(new.state))
  elseif new.state == 'ready' and fetched then
    fetched = false
    vim.notify('lsp-llm: ready.')
  end
  vim.api.nvim_exec_autocmds('User', { pattern = 'LspLlmStatus', data = new, modeline = false })
  vim.cmd.redrawstatus()
end

---@return string # Such as "lsp-llm: ready"; empty where the server is not attached.
function M.statusline()
  if not require('lsp-llm.server').client(0) then
    return ''
  end
  return 'lsp-llm: ' .. (status.enabled and status.state or 'paused')
end

---@param report table The result of the command lsp-llm.status.
function M.describe(report)
  local parts = { report.enabled and report.state or 'paused' }
  if type(report.fraction) == 'number' then
    parts[1] = ('%s %d%%'):format(parts[1], report.fraction * 100)
  end
  if report.state == 'error' then
    table.insert(parts, report.message)
  end
  table.insert(parts, vim.fs.basename(vim.tbl_get(report, 'info', 'name') or report.model))
  table.insert(parts, ('%d of %d accepted'):format(report.counters.accepted, report.counters.shown))
  return table.concat(parts, ', ')
end

return M
