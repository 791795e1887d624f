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
---@field led_to boolean The user came to it by going to an edit or taking one, and not by typing.

---@type lsp-llm.Pending?
local pending
local accept_key, dismiss_key
local suggestions
local borrowed_keys = {}
---@type { place: lsp-llm.Place, led_to: boolean? }?
local last_request
---@type lsp-llm.Place? Where the cursor is while a placeholder of ours is selected.
local placeholder
local timer = assert(vim.uv.new_timer())

--- A popup, a snippet or an action's diff needs Tab, and other modes have no key for an edit.
local function has_room()
  if vim.bo.buftype ~= '' or action.is_shown() then
    return false
  elseif cursor.is_inserting() then
    return vim.fn.pumvisible() == 0 and not vim.snippet.active()
  end
  local mode = vim.api.nvim_get_mode().mode
  return mode == 'n' or mode == 's' and cursor.is_at(placeholder)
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
      keys.borrow('s', accept_key, M.accept),
      keys.borrow('n', dismiss_key, M.dismiss),
    }
  end
end

--- A buffer that was never changed has no next edit, unless an edit has led the user there.
local function ask(led_to)
  local client, request = server.client(0), { place = cursor.place(), led_to = led_to }
  if request.place.version == 0 and not led_to then
    return
  end
  timer:stop()
  last_request = request
  if not client then
    return -- See `on_attach`.
  end
  client:request('textDocument/copilotInlineEdit', cursor.params(client), function(_, result)
    if last_request ~= request then
      return
    end
    local edit = result and result.edits[1]
    if not (edit and pending and edit.id == pending.proposal.edit.id) then
      pending = edit and { led_to = led_to }
    end
    if pending then
      pending.proposal = Proposal.new(client, edit, request.place)
    end
    M.refresh()
  end)
end

local function was_led_here()
  return last_request ~= nil and last_request.led_to and cursor.is_at(last_request.place)
end

--- Handles `lsp-llm/nextEditReady`.
function M.on_ready()
  ask(was_led_here())
end

--- A file that a jump opens gets its client a moment later.
function M.on_attach(buffer)
  if was_led_here() and buffer == last_request.place.buffer then
    ask(true)
  end
end

local function is_on_offer()
  return pending ~= nil and has_room() and pending.proposal:fits()
end

local function after_taking(proposal)
  proposal:credit()
  ask(true)
  suggestions.keep_quiet() -- Ghost text would take the next press of the key.
  M.refresh()
end

local function go_or_take()
  if not is_on_offer() then
    return
  end
  local proposal = pending.proposal
  if proposal:is_jump() then
    pending = nil
    proposal:go_there()
    after_taking(proposal)
  elseif not proposal:is_in_view() then
    pending.led_to = true
    proposal:go_there()
    suggestions.keep_quiet()
    M.refresh()
  elseif proposal:placeholder() then
    pending = nil
    proposal:apply()
    keys.in_normal_mode(function()
      cursor.select(proposal:placeholder(), proposal.client.offset_encoding)
      placeholder = cursor.place()
      after_taking(proposal)
    end)
  else
    pending = nil
    proposal:apply()
    after_taking(proposal)
  end
end

--- Takes the next edit if it is in view, and otherwise goes to it.
function M.accept()
  if not is_on_offer() then
    return false
  end
  local run = cursor.is_inserting() and keys.after_completion or keys.in_normal_mode
  run(go_or_take)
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
  local asked = last_request and last_request.place or {}
  if asked.buffer ~= place.buffer or asked.version ~= place.version then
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
  on({ 'CompleteChanged', 'CompleteDone', 'LspDetach' }, vim.schedule_wrap(M.refresh))
  on('BufReadPre', function(event)
    if server.client(event.buf) then -- A reload, after which the text has its old version.
      pending, last_request = nil, nil
      vim.schedule(M.refresh)
    end
  end)
end

return M
