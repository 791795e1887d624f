--- Suggestions as ghost text, drawn by Neovim 0.12's inline completion.
local M = {}

local Offer = require('lsp-llm.offer')
local buffers = require('lsp-llm.buffers')
local cursor = require('lsp-llm.cursor')
local keys = require('lsp-llm.keys')
local popup = require('lsp-llm.popup')
local private = require('lsp-llm.private')
local server = require('lsp-llm.server')

local inline = vim.lsp.inline_completion
local Trigger = vim.lsp.protocol.InlineCompletionTriggerKind
local notes = vim.api.nvim_create_namespace('lsp-llm.note')

--- The first invoked request gets one suggestion, and the second its alternatives.
local INVOCATIONS_FOR_ALL = 2

---@class lsp-llm.Visit What has happened since the cursor came to its place in Insert mode.
---@field client vim.lsp.Client
---@field offer lsp-llm.Offer
---@field invocations integer How many requests of the user's were answered.
---@field waiting? boolean Such a request is at work.
---@field quiet? boolean The user wants no automatic suggestion here.

---@type lsp-llm.Visit?
local visit

--- Called when ghost text may have come or gone.
M.on_change = function() end

local function note()
  local count = #visit.offer.suggestions
  if visit.waiting then
    return 'working…'
  elseif count > 1 then
    return ('%d/%d'):format(visit.offer.index, count)
  elseif count == 0 and visit.invocations > 0 then
    return 'no suggestion'
  elseif visit.invocations >= INVOCATIONS_FOR_ALL then
    return 'no other suggestion'
  end
end

local function draw()
  local place, shown, text = visit.offer.place, visit.offer:shown(), note()
  local position = cursor.params(visit.client).position
  private.set_ghost_text(visit.client.id, place.buffer, shown and {
    insertText = shown.text,
    range = { start = position, ['end'] = position },
    command = shown.command,
  })
  vim.api.nvim_buf_clear_namespace(place.buffer, notes, 0, -1)
  if text then
    local virt_text = { { ('[%s]'):format(text), 'LspLlmNote' } }
    vim.api.nvim_buf_set_extmark(place.buffer, notes, place.row, 0, { virt_text = virt_text })
  end
  M.on_change()
end

local function leave()
  local left = visit
  visit = nil
  if left and vim.api.nvim_buf_is_loaded(left.offer.place.buffer) then
    private.set_ghost_text(left.client.id, left.offer.place.buffer, nil)
    vim.api.nvim_buf_clear_namespace(left.offer.place.buffer, notes, 0, -1)
  end
end

--- Calls `on_answer` with the server's suggestions, unless the user has moved on by then.
local function ask(trigger, on_answer)
  local asked = visit
  local params = cursor.params(asked.client)
  params.textDocument.version, params.context = nil, { triggerKind = trigger }
  asked.client:request('textDocument/inlineCompletion', params, function(_, items)
    if visit == asked and cursor.is_at(asked.offer.place) then
      on_answer(vim.tbl_map(function(item)
        return { text = item.insertText, command = item.command }
      end, items or {}))
      draw()
    end
  end)
end

--- The server drops a request for a newer one, so this never follows one that the user made.
local function ask_automatically()
  local function is_wanted()
    return not (visit.quiet or visit.waiting)
  end
  if is_wanted() then
    ask(Trigger.Automatic, function(suggestions)
      if is_wanted() then
        visit.offer:renew(suggestions[1])
      end
    end)
  end
end

local function invoke(on_answer)
  visit.waiting, visit.quiet = true, false
  ask(Trigger.Invoked, function(suggestions)
    visit.waiting, visit.invocations = false, visit.invocations + 1
    on_answer(suggestions)
  end)
  draw()
end

--- Brings `visit` to the cursor. Events lag behind quick keys, so every action starts here.
---@return boolean # Whether the cursor is somewhere new.
local function arrive()
  local client = cursor.is_inserting() and not popup.is_at_mention() and server.client(0)
  if not (client and private.take_over_ghost_text(client, vim.api.nvim_get_current_buf())) then
    leave()
    return false
  end
  if visit and visit.client == client and cursor.is_at(visit.offer.place) then
    return false
  end
  local offer = visit and visit.offer:followed() or Offer.new()
  leave()
  visit = { client = client, offer = offer, invocations = 0 }
  draw()
  return true
end

local function follow()
  if arrive() then
    ask_automatically()
  end
end

local function is_foreign()
  local owner = private.ghost_text_owner(vim.api.nvim_get_current_buf())
  return not visit or (owner ~= nil and owner ~= visit.client.id)
end

---@param portion fun(text: string): string
local function take(portion)
  follow()
  if is_foreign() then
    return inline.get()
  end
  if not visit.offer:shown() then
    return false
  end
  keys.after_completion(function()
    follow() -- Neovim may look at the key before it has inserted the characters that came with it.
    local client, suggestion = visit and visit.client, visit and visit.offer:shown()
    if suggestion then
      local text = portion(suggestion.text)
      private.set_ghost_text(client.id, visit.offer.place.buffer, nil) -- Pasting redraws the screen.
      vim.api.nvim_paste(text, false, -1) -- Unlike a change of the buffer, this is repeated by `.`.
      if text == suggestion.text and suggestion.command then
        server.credit(client, suggestion.command)
      end
    end
  end)
  return true
end

function M.accept()
  return take(function(text)
    return text
  end)
end

function M.accept_word()
  return take(function(text)
    local word = vim.fn.matchstr(text, [=[^[[:space:]]*\%(\k\+\|\%(\k\@![^[:space:]]\)\+\)]=])
    return word ~= '' and word or text
  end)
end

function M.accept_line()
  return take(function(text)
    return text:match('^%s*[^\n]*')
  end)
end

--- Shows nothing at the cursor until the user types, moves or asks.
function M.keep_quiet()
  arrive()
  if visit then
    visit = { client = visit.client, offer = Offer.new(), invocations = 0, quiet = true }
    draw()
  end
end

function M.dismiss()
  follow()
  if is_foreign() then
    return inline.get({ on_accept = function() end })
  end
  local acts = visit.offer:shown() ~= nil or visit.waiting == true
  if acts then
    M.keep_quiet()
  end
  return acts
end

--- Past either end of the known suggestions, it asks for more while there may be any.
local function cycle(step)
  local offer = visit.offer
  if offer.suggestions[offer.index + step] or visit.invocations >= INVOCATIONS_FOR_ALL then
    offer:select(offer.index + step)
    draw()
  elseif not visit.waiting then
    invoke(function(suggestions)
      if not offer:add(suggestions) then
        cycle(step)
      end
    end)
  end
end

local function cycle_if_shown(step)
  follow()
  local acts = visit ~= nil and visit.offer:shown() ~= nil
  if acts then
    cycle(step)
  end
  return acts
end

function M.next()
  return cycle_if_shown(1)
end

function M.previous()
  return cycle_if_shown(-1)
end

function M.suggest()
  arrive()
  if not visit or visit.waiting then
    return visit ~= nil
  end
  if visit.invocations > 0 and visit.offer:shown() then
    cycle(1)
  else
    invoke(function(suggestions)
      if suggestions[1] then
        visit.offer = Offer.new()
        visit.offer:add(suggestions)
      end
    end)
  end
  return true
end

function M.is_shown()
  return cursor.is_inserting() and private.ghost_text_owner(vim.api.nvim_get_current_buf()) ~= nil
end

--- Handles `lsp-llm/suggestionReady`.
function M.on_ready(_, params)
  if visit and cursor.is_at(visit.offer.place) then
    local here = cursor.params(visit.client)
    local is_same_buffer = buffers.of(params.textDocument.uri) == visit.offer.place.buffer
    local is_same_version = params.textDocument.version == here.textDocument.version
    if is_same_buffer and is_same_version and vim.deep_equal(params.position, here.position) then
      ask_automatically()
    end
  end
end

function M.attach(_, buffer, group)
  inline.enable(true, { bufnr = buffer })
  vim.api.nvim_create_autocmd({ 'CursorMovedI', 'TextChangedI', 'TextChangedP', 'ModeChanged' }, {
    group = group,
    buffer = buffer,
    callback = follow,
  })
  vim.api.nvim_create_autocmd('BufLeave', { group = group, buffer = buffer, callback = leave })
  vim.api.nvim_create_autocmd('LspDetach', { group = group, buffer = buffer, callback = vim.schedule_wrap(follow) })
  vim.schedule(follow) -- The user may have typed while the server started.
end

return M
