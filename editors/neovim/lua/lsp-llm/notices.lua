--- What the server tells and asks the user. Nothing here waits for a key.
local M = {}

local banner = require('lsp-llm.banner')
local private = require('lsp-llm.private')

local levels = vim.log.levels
local LEVEL_OF_MESSAGE_TYPE = { levels.ERROR, levels.WARN, levels.INFO }
local HIGHLIGHT_OF_LEVEL = { [levels.ERROR] = 'ErrorMsg', [levels.WARN] = 'LspLlmWarning' }
local MOST_REMEMBERED = 50
local AT_START = { state = 'idle', enabled = true }

local status = AT_START
local fetched = false
---@type { client: vim.lsp.Client, params: lsp.ShowMessageRequestParams, handler: thread }[]
local questions = {}

---@type string[] The last messages, the oldest first.
M.history = {}

--- Neovim's own `vim.notify` would stop at "Press ENTER" after a long message, or after two.
local function notify(text, level)
  M.history = vim.list_slice(vim.list_extend(M.history, { text }), #M.history - MOST_REMEMBERED + 1)
  if private.has_own_notify() and vim.api.nvim_list_uis()[1] then
    banner.flash(text, HIGHLIGHT_OF_LEVEL[level])
  else
    vim.notify(text, level)
  end
end

---@param level? integer One of `vim.log.levels`.
function M.tell(message, level)
  notify('lsp-llm: ' .. message, level or levels.INFO)
end

function M.complain(message)
  M.tell(message, levels.ERROR)
end

--- Neovim shows a server's progress nowhere. A bar with the bare name is a model's download or
--- loading, which `on_status` tells of.
function M.on_progress(params)
  local value = params.value
  if value.kind == 'begin' and value.title ~= 'lsp-llm' then
    banner.pin(params.token, ('lsp-llm: %s… `:LspLlm stop` ends it.'):format(value.title:gsub('^lsp%-llm: ', '')))
  elseif value.kind == 'end' then
    banner.remove(params.token)
  end
end

function M.on_message(_, params)
  notify(params.message, LEVEL_OF_MESSAGE_TYPE[params.type] or levels.DEBUG)
end

local function title_of(choice)
  return choice.title
end

--- Handles `window/showMessageRequest`. The server waits for `answer`, and the user types on.
function M.on_question(_, params, context)
  local titles = vim.tbl_map(title_of, type(params.actions) == 'table' and params.actions or {})
  if not titles[1] then
    M.on_message(nil, params)
    return vim.NIL
  end
  local hint = ('%s\n`:LspLlm answer` chooses: %s.'):format(params.message, table.concat(titles, ', '))
  M.on_message(nil, { message = hint, type = params.type })
  local client = vim.lsp.get_client_by_id(context.client_id)
  table.insert(questions, { client = client, params = params, handler = coroutine.running() })
  return coroutine.yield()
end

--- Lets the user answer the newest open question.
function M.answer()
  local question = table.remove(questions)
  if not question then
    return M.complain('There is no question to answer.')
  elseif question.client:is_stopped() then
    return M.answer()
  end
  banner.clear_flashes()
  local options = { prompt = question.params.message, format_item = title_of }
  vim.ui.select(question.params.actions, options, function(choice)
    coroutine.resume(question.handler, choice or vim.NIL)
  end)
end

function M.on_status(_, new)
  status = new
  if new.state == 'downloading' or new.state == 'converting' then
    fetched = true
    M.tell(('%s the model. `:LspLlm status` shows how far.'):format(new.state))
  elseif new.state == 'ready' and fetched then
    fetched = false
    M.tell('ready.')
  end
  vim.api.nvim_exec_autocmds('User', { pattern = 'LspLlmStatus', data = new, modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

--- The next server starts afresh, and sends its status only once that changes.
M.on_exit = vim.schedule_wrap(function()
  banner.unpin_all()
  M.on_status(nil, AT_START)
end)

---@return string # Such as "lsp-llm: ready".
function M.statusline()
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
