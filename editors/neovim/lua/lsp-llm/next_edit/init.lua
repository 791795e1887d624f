--- Next edits: asks for one after each change, and lends it keys while it is on show.
local M = {}

local Proposal = require('lsp-llm.next_edit.proposal')
local action = require('lsp-llm.action')
local cursor = require('lsp-llm.cursor')
local keys = require('lsp-llm.keys')
local server = require('lsp-llm.server')
local view = require('lsp-llm.next_edit.view')

local PAUSE_MS = 200

---@class lsp-llm.Pending
---@field proposal lsp-llm.Proposal
---@field came_at integer
---@field led_to boolean The user came to it by going to an edit or taking one, and not by typing.

---@type lsp-llm.Pending?
local pending
local accept_key, dismiss_key
local suggestions
local borrowed_keys = {}
local last_request
local timer = assert(vim.uv.new_timer())

--- A popup, a snippet or an action's diff needs Tab, and other modes have no key for an edit.
local function has_room()
  if vim.bo.buftype ~= '' or action.is_shown() then
    return false
  elseif cursor.is_inserting() then
    return vim.fn.pumvisible() == 0 and not vim.snippet.active()
  end
  return vim.api.nvim_get_mode().mode == 'n'
end

local function hide()
  view.clear()
  for _, give_back in ipairs(borrowed_keys) do
    give_back()
  end
  borrowed_keys = {}
end

function M.refresh()
  hide()
  if pending and not pending.proposal:fits() then
    pending = nil
  end
  if pending and has_room() and not suggestions.is_shown() then
    view.draw(pending.proposal, keys.name(accept_key))
    borrowed_keys = {
      keys.borrow('n', accept_key, M.accept),
      keys.borrow('i', accept_key, M.accept),
      keys.borrow('n', dismiss_key, M.dismiss),
    }
  end
end

local function ask(led_to)
  local client, place = server.client(0), cursor.place()
  if not client or place.version == 0 then
    return
  end
  timer:stop()
  last_request = place
  client:request('textDocument/copilotInlineEdit', cursor.params(client), function(_, result)
    if last_request ~= place then
      return
    end
    local edit = result and result.edits[1]
    if not (edit and pending and edit.id == pending.proposal.edit.id) then
      pending = edit and { came_at = vim.uv.now(), led_to = led_to }
    end
    if pending then
      pending.proposal = Proposal.new(client, edit, place)
    end
    M.refresh()
  end)
end

local function is_on_offer()
  return pending ~= nil and has_room() and pending.proposal:fits()
end

local function go_or_take()
  if not is_on_offer() then
    return
  end
  local proposal = pending.proposal
  if proposal:is_in_view() then
    pending = nil
    proposal:apply()
    ask(true)
  else
    pending.led_to = true
    proposal:go_there()
  end
  suggestions.keep_quiet() -- Ghost text would take the next press of the key.
  M.refresh()
end

--- Takes the next edit if it is in view, and otherwise goes to it.
function M.accept()
  if not is_on_offer() then
    return false
  end
  if cursor.is_inserting() and not pending.led_to and cursor.is_too_new(pending.came_at) then
    return false
  end
  keys.before_next_key(go_or_take)
  return true
end

function M.dismiss()
  if not is_on_offer() then
    return false
  end
  pending.proposal:dismiss()
  pending, last_request = nil, nil
  vim.schedule(M.refresh)
  return true
end

local function on_change()
  M.refresh()
  local place = cursor.place()
  local is_asked = last_request
    and last_request.buffer == place.buffer
    and last_request.version == place.version
  if not is_asked then
    timer:start(PAUSE_MS, 0, vim.schedule_wrap(ask))
  end
end

--- The Escape that ends the user's own typing says nothing against the edit.
local function on_leaving_insert_mode()
  if vim.api.nvim_get_mode().mode ~= 'n' then
    return -- CTRL-O
  end
  if not (pending and pending.led_to and M.dismiss()) then
    ask(false)
  end
end

---@param options table<string, string> The `keys` of `setup`.
---@param at_cursor table The module that shows suggestions at the cursor, which come first.
function M.start(options, at_cursor)
  accept_key, dismiss_key = keys.for_edits(options)
  suggestions = at_cursor

  local group = vim.api.nvim_create_augroup('lsp-llm.next_edit', {})
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  on({ 'TextChanged', 'TextChangedI', 'TextChangedP' }, on_change)
  on('InsertLeave', on_leaving_insert_mode)
  on({ 'CursorMoved', 'CursorMovedI', 'WinScrolled', 'ModeChanged', 'BufEnter' }, M.refresh)
  on({ 'CompleteChanged', 'CompleteDone' }, function()
    vim.schedule(M.refresh)
  end)
end

return M
