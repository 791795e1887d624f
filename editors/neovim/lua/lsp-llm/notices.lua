--- What the server tells the user.
local M = {}

local cursor = require('lsp-llm.cursor')

local notes = vim.api.nvim_create_namespace('lsp-llm.progress')
local levels = vim.log.levels
local LEVEL_OF_MESSAGE_TYPE = { levels.ERROR, levels.WARN, levels.INFO }

local status = { state = 'idle', enabled = true }
local fetched = false
---@type lsp.ProgressToken?
local work_on_show
---@type table<lsp.ProgressToken, [integer, integer]> The buffer and the mark of each note.
local noted = {}

function M.complain(message)
  vim.notify('lsp-llm: ' .. message, levels.ERROR)
end

local function echo(text)
  if not vim.api.nvim_get_mode().mode:find('^[cr]') then -- The command line is in use.
    vim.api.nvim_echo({ { text } }, false, {})
  end
end

--- "-- INSERT --" hides the command line, and without ghost text nothing else says "working…".
local function note_at_cursor(token)
  if cursor.is_inserting() and not vim.lsp.inline_completion then
    local place, note = cursor.place(), { virt_text = { { '[working…]', 'LspLlmNote' } } }
    noted[token] = { place.buffer, vim.api.nvim_buf_set_extmark(place.buffer, notes, place.row, 0, note) }
  end
end

local function remove_note(token)
  local buffer, id = unpack(noted[token] or {})
  noted[token] = nil
  if buffer and vim.api.nvim_buf_is_loaded(buffer) then
    vim.api.nvim_buf_del_extmark(buffer, notes, id)
  end
end

--- Neovim shows a server's progress nowhere, so the command line says what is at work. A bar with
--- the bare name is a model's download or loading, which `on_status` tells of.
function M.on_progress(params)
  local value = params.value
  if value.kind == 'begin' and value.title ~= 'lsp-llm' then
    work_on_show = params.token
    echo(('lsp-llm: %s… `:LspLlm stop` ends it.'):format(value.title:gsub('^lsp%-llm: ', '')))
    note_at_cursor(params.token)
  elseif value.kind == 'end' then
    remove_note(params.token)
    if work_on_show == params.token then
      echo('')
    end
  end
end

function M.on_message(_, params)
  work_on_show = nil -- Its end must not wipe this message.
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
