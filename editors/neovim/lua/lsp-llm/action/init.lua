--- Edits by instruction and code actions: shows the diff as it arrives, to keep, discard or refine.
local M = {}

local Draft = require('lsp-llm.action.draft')
local cursor = require('lsp-llm.cursor')
local keys = require('lsp-llm.keys')
local notices = require('lsp-llm.notices')
local private = require('lsp-llm.private')
local server = require('lsp-llm.server')
local view = require('lsp-llm.action.view')
local windows = require('lsp-llm.windows')

local COMMAND = 'lsp-llm.action'
local ANSWERED_IN_A_CHAT = { 'explain', 'ask' }
local CHANGED = 'the code has changed since the model read it'

---@class lsp-llm.Action The one action that is at work, or whose diff is on show.
---@field client vim.lsp.Client
---@field title string
---@field argument table Of `lsp-llm.action`.
---@field source lsp-llm.Draft The lines that it was asked about, unchanged.
---@field draft lsp-llm.Draft
---@field request? integer While the model is at work.
---@field on_text? fun(value: table) Takes the text so far.
---@field text? string The whole proposal.
---@field objection? string

---@type lsp-llm.Action?
local action
local keep_key, discard_key, refine_key
local borrowed_keys = {}
local requests_made = 0

--- Called before this module borrows keys, and after it has given them back.
M.on_change = function() end

function M.is_shown()
  return action ~= nil and action.draft.buffer == vim.api.nvim_get_current_buf()
end

local function lines(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
end

local function token()
  return 'lsp-llm-action-' .. requests_made
end

local function draw()
  local draft, keep, discard = action.draft, keys.name(keep_key), keys.name(discard_key)
  local row, intact = draft:place()
  local hunks = intact and draft:hunks_at(row) or {}
  local objection = not action.request and (action.objection or not intact and CHANGED) or nil
  local choices = ('%s: discard, %s: refine'):format(discard, refine_key)
  if action.request then
    choices = ('working… %s: stop'):format(discard)
  elseif not objection then
    choices = ('%s: keep, %s'):format(keep, choices)
  end
  view.clear(draft.buffer)
  view.draw(
    draft.buffer,
    not action.request and hunks[1] and hunks[1].row or row,
    hunks,
    ('[%s · %s]'):format(action.title, choices),
    objection and ('Refused: %s.'):format(objection)
  )
end

local function hide()
  view.clear(action.draft.buffer)
  for _, give_back in ipairs(borrowed_keys) do
    give_back()
  end
  borrowed_keys = {}
end

local function show()
  M.on_change()
  vim.api.nvim_buf_call(action.draft.buffer, function()
    borrowed_keys = { keys.borrow('n', keep_key, M.keep), keys.borrow('n', discard_key, M.discard) }
  end)
  draw()
end

--- Stops the action, or drops its diff.
---@return boolean # Whether there was one.
function M.discard()
  if not action then
    return false
  end
  if action.request then
    action.client:cancel_request(action.request)
  end
  hide()
  action = nil
  M.on_change()
  return true
end

--- Stops the action, if the model is still at work on it.
function M.stop()
  return action ~= nil and action.request ~= nil and M.discard()
end

local function first_changed_row()
  local row = action.draft:place()
  local hunk = action.draft:hunks_at(row)[1]
  return math.min(hunk and hunk.row or row, vim.api.nvim_buf_line_count(action.draft.buffer) - 1)
end

local function is_in_view()
  local line = first_changed_row() + 1
  local is_on_screen = vim.fn.line('w0') <= line and line <= vim.fn.line('w$')
  return M.is_shown() and is_on_screen and vim.fn.foldclosed(line) == -1
end

local function go_there()
  windows.show(action.draft.buffer, true)
  if not is_in_view() then
    vim.cmd(('normal! %dGzvzz'):format(first_changed_row() + 1))
  end
  draw()
end

--- Applies the diff if it is in view, and otherwise goes to it.
---@return boolean # Whether there was an action.
function M.keep()
  if not action then
    return false
  elseif not is_in_view() then
    go_there()
  elseif not (action.request or action.objection) and action.draft:apply() then
    local file = vim.api.nvim_buf_get_name(0)
    if action.draft.buffer ~= action.source.buffer and not vim.uv.fs_stat(file) then
      vim.cmd('write ++p') -- New tests may need their folder.
    end
    M.discard()
  end
  return true
end

--- The result's edits as a draft. Nothing if they are for a text that has gone.
local function drafted(result, encoding)
  local buffer = vim.uri_to_bufnr(result.uri)
  local is_known = type(result.version) == 'number'
  local is_current = is_known and private.version(buffer) == result.version
  if is_current or not (is_known or vim.bo[buffer].modified) then
    vim.fn.bufload(buffer)
    return Draft.new(buffer, lines(buffer), result.range, result.edits, encoding)
  end
end

local function finish(err, result)
  local client = action.client
  action.request = nil
  if err then
    M.discard()
    return notices.complain(err.message)
  elseif result.question then
    client:request('workspace/executeCommand', { command = COMMAND, arguments = { action.argument } })
    return M.discard()
  end
  action.text = result.text
  action.objection = type(result.objection) == 'string' and result.objection or nil
  if not (result.edits[1] or action.objection) then
    M.discard()
    return vim.notify('lsp-llm: The model proposes no change.')
  end
  local draft = result.edits[1] and drafted(result, client.offset_encoding)
  hide()
  action.draft, action.objection = draft or action.draft, action.objection or not draft and CHANGED
  if action.draft.buffer ~= action.source.buffer then
    windows.show(action.draft.buffer, false)
  end
  show()
  if action.draft.buffer ~= action.source.buffer and vim.api.nvim_get_mode().mode == 'n' then
    go_there()
  elseif not is_in_view() then
    vim.notify(('lsp-llm: %s is done. `:LspLlm keep` goes there.'):format(action.title))
  end
end

local function begin(client, buffer, title, argument)
  M.discard()
  local base, encoding = lines(buffer), client.offset_encoding
  local source = Draft.new(buffer, base, argument.range, {}, encoding)
  local begun = { client = client, title = title, argument = argument, source = source, draft = source }
  action, requests_made = begun, requests_made + 1

  function begun.on_text(value)
    -- Tests are written for another file.
    if argument.action ~= 'tests' then
      local edit = { range = value.range, newText = value.text }
      begun.draft = Draft.new(buffer, base, value.range, { edit }, encoding):leave_the_rest()
      draw()
    end
  end

  local asked = vim.tbl_extend('force', argument, { preview = true, partialResultToken = token() })
  local params = { command = COMMAND, arguments = { asked } }
  begun.request = select(2, client:request('workspace/executeCommand', params, function(err, result)
    if action == begun then
      finish(err, result)
    end
  end, buffer))
  show()
end

--- Takes a `$/progress` notification.
---@return boolean # Whether it was the text of an action.
function M.on_progress(params)
  if action and action.request and params.token == token() then
    action.on_text(params.value)
  end
  return vim.startswith(tostring(params.token), 'lsp-llm-action-')
end

--- Runs a code action that the user chose.
---@param command lsp.Command
function M.run(command, context)
  local client, argument = vim.lsp.get_client_by_id(context.client_id), (command.arguments or {})[1]
  if not (argument and argument.range) or vim.list_contains(ANSWERED_IN_A_CHAT, argument.action) then
    client:request('workspace/executeCommand', { command = COMMAND, arguments = command.arguments })
  else
    begin(client, context.bufnr, (command.title or 'Edit'):gsub('^lsp%-llm: ', ''), argument)
  end
end

local function with_instruction(instruction, prompt, use)
  if instruction and instruction ~= '' then
    return use(instruction)
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and typed:find('%S') then
      use(typed)
    end
  end)
end

local function refine(instruction)
  local earlier = action
  with_instruction(instruction, 'Refine: ', function(typed)
    local source, argument = earlier.source, vim.deepcopy(earlier.argument)
    for _, range in ipairs({ argument.range, unpack(argument.faults or {}) }) do
      range.start.line, range['end'].line = source:follow(range.start.line), source:follow(range['end'].line)
    end
    argument.refine = earlier.text and { text = earlier.text, instruction = argument.instruction or '' }
    argument.instruction, argument.version = typed, nil
    begin(earlier.client, source.buffer, earlier.title, argument)
  end)
end

--- Has the model change some lines. Without them it refines the diff on show, or else takes the
--- function at the cursor.
---@param first? integer From 1.
---@param last? integer
---@param instruction? string By default, the user is asked.
function M.edit(first, last, instruction)
  if M.is_shown() and not first then
    return refine(instruction)
  end
  local client, buffer = server.client(0), vim.api.nvim_get_current_buf()
  if not client then
    return notices.complain('The server is not attached here. See `:checkhealth lsp-llm`.')
  end
  local argument = cursor.code(client, first, last)
  with_instruction(instruction, 'Edit: ', function(typed)
    argument.action, argument.instruction = 'rewrite', typed
    begin(client, buffer, 'Edit', argument)
  end)
end

---@param options table<string, string> The `keys` of `setup`.
function M.start(options)
  keep_key, discard_key = keys.for_edits(options)
  refine_key = options.edit and keys.name(options.edit) or ':LspLlm edit'
  if options.edit then
    vim.keymap.set({ 'n', 'x' }, options.edit, ':LspLlm edit<CR>', { silent = true, desc = 'lsp-llm: edit' })
  end

  local group = vim.api.nvim_create_augroup('lsp-llm.action', {})
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI', 'VimResized' }, {
    group = group,
    callback = function()
      if M.is_shown() then
        draw()
      end
    end,
  })
  vim.api.nvim_create_autocmd({ 'LspDetach', 'BufUnload' }, {
    group = group,
    callback = function(event)
      local is_ours = action and (event.buf == action.source.buffer or event.buf == action.draft.buffer)
      if is_ours and (event.event == 'BufUnload' or event.data.client_id == action.client.id) then
        M.discard()
      end
    end,
  })
end

return M
