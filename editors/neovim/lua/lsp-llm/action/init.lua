--- Edits by instruction and code actions: shows the diff as it arrives, to keep, discard or refine.
--- The server makes the diff, and sends it again whenever the user types.
local M = {}

local buffers = require('lsp-llm.buffers')
local cursor = require('lsp-llm.cursor')
local keys = require('lsp-llm.keys')
local notices = require('lsp-llm.notices')
local private = require('lsp-llm.private')
local server = require('lsp-llm.server')
local view = require('lsp-llm.action.view')
local windows = require('lsp-llm.windows')

local ANSWERED_IN_A_CHAT = { 'explain', 'ask' }
local TOKEN_PREFIX = 'lsp-llm-action-'
local NO_VERSION = -1

---@class lsp-llm.Diff
---@field version? integer Of the buffer; none for a file that the server does not have open.
---@field hunks lsp-llm.Hunk[]

---@class lsp-llm.Action The one action that is at work, or whose diff is on show.
---@field client vim.lsp.Client
---@field title string
---@field source integer The buffer that it was asked about.
---@field buffer integer The one that the diff is for. Tests go into another.
---@field request? { id: integer, token: string, diff: lsp-llm.Diff } While the model is at work.
---@field proposal? lsp-llm.Diff|{ id: string, objection: string? } It outlasts a failed refinement.

---@type lsp-llm.Action?
local action
local keep_key, discard_key, refine_key
local borrowed_keys = {}
local requests_made = 0

--- Called before this module borrows keys, and after it has given them back.
M.on_change = function() end

function M.is_shown()
  return action ~= nil and action.buffer == vim.api.nvim_get_current_buf()
end

---@param diff lsp-llm.Diff
local function is_current(diff)
  if type(diff.version) == 'number' then
    return diff.version == private.version(action.buffer)
  end
  return not vim.bo[action.buffer].modified
end

--- What is drawn moves with the text, so it can stay until the server has caught up.
local function draw()
  local diff, discard = action.request and action.request.diff or action.proposal, keys.name(discard_key)
  if not is_current(diff) then
    return
  end
  local objection = type(diff.objection) == 'string' and diff.objection or nil
  local choices = ('%s: discard, %s: refine'):format(discard, refine_key)
  if action.request then
    choices = ('working… %s: stop'):format(discard)
  elseif diff.hunks[1] then
    choices = ('%s: %s, %s'):format(keys.name(keep_key), objection and 'keep anyway' or 'keep', choices)
  end
  local warning = objection and ('%s: %s.'):format(diff.hunks[1] and 'Warning' or 'Cannot be kept', objection)
  view.draw(action.buffer, diff.hunks, ('[%s · %s]'):format(action.title, choices), warning, not action.request)
end

local function hide()
  view.clear(action.buffer)
  for _, give_back in ipairs(borrowed_keys) do
    give_back()
  end
  borrowed_keys = {}
end

---@param row integer Where the code that was asked about starts, from 0.
local function show(row)
  M.on_change()
  vim.api.nvim_buf_call(action.buffer, function()
    borrowed_keys = { keys.borrow('n', keep_key, M.keep), keys.borrow('n', discard_key, M.discard) }
  end)
  view.anchor(action.buffer, row)
end

---@param outcome 'kept'|'discarded'
local function close(outcome)
  if action then
    if action.request then
      action.client:cancel_request(action.request.id)
    end
    if action.proposal then
      server.execute(action.client, 'proposal', { id = action.proposal.id, outcome = outcome })
    end
    hide()
    action = nil
    M.on_change()
  end
end

--- Goes back to the proposal that the request was to refine, if there is one.
local function end_request()
  action.request = nil
  if action.proposal then
    draw()
  else
    close('discarded')
  end
end

--- Stops the model, if it is at work on an action.
---@return boolean # Whether it was.
function M.stop()
  local request = action and action.request
  if request then
    action.client:cancel_request(request.id)
    end_request()
  end
  return request ~= nil
end

--- Stops the model, or drops the diff.
---@return boolean # Whether there was an action.
function M.discard()
  local was_there = action ~= nil
  if not M.stop() then
    close('discarded')
  end
  return was_there
end

local function is_in_view()
  local line = view.heading_line(action.buffer)
  local is_on_screen = vim.fn.line('w0') <= line and line <= vim.fn.line('w$')
  return M.is_shown() and is_on_screen and vim.fn.foldclosed(line) == -1
end

local function go_there()
  if windows.show(action.buffer, true) and not is_in_view() then
    vim.cmd(('normal! %dGzvzz'):format(view.heading_line(action.buffer)))
  end
  draw()
end

--- Makes the change as one undo step, if it is still for this text.
local function apply()
  if action.request or not (M.is_shown() and is_current(action.proposal) and action.proposal.hunks[1]) then
    return
  elseif not vim.bo.modifiable then
    return notices.complain("The diff cannot be kept while 'modifiable' is off.")
  end
  local is_empty = vim.fn.line('$') == 1 and vim.fn.getline(1) == ''
  cursor.end_undo_step()
  for hunk in vim.iter(action.proposal.hunks):rev() do
    vim.api.nvim_buf_set_lines(0, hunk.line, is_empty and 1 or hunk.line + hunk.removed, false, hunk.added)
  end
  cursor.end_undo_step()
  local is_new = action.buffer ~= action.source and not vim.uv.fs_stat(vim.api.nvim_buf_get_name(0))
  close('kept')
  if is_new then
    local is_written, problem = pcall(vim.cmd, 'write ++p') -- New tests may need their folder.
    if not is_written then
      notices.complain(problem:match('E%d+:.*') or problem)
    end
  end
end

--- Handles `lsp-llm/proposal`.
---@return boolean # Whether it is the proposal on show.
function M.on_proposal(_, proposal)
  if not (action and action.proposal and action.proposal.id == proposal.id) then
    return false
  end
  action.proposal = proposal
  draw()
  return true
end

--- Applies the diff if it is in view, and otherwise goes to it.
---@return boolean # Whether there was an action.
function M.keep()
  if not action then
    return false
  elseif not is_in_view() then
    go_there()
  elseif action.request or is_current(action.proposal) then
    apply()
  else -- The key came right after a change.
    server.execute(action.client, 'proposal', { id = action.proposal.id }, function(proposal)
      if M.on_proposal(nil, proposal) then
        apply()
      end
    end)
  end
  return true
end

local function finish(result)
  action.request, action.proposal = nil, result
  if not result.hunks[1] and type(result.objection) ~= 'string' then
    close('discarded')
    return notices.tell('The model proposes no change.')
  end
  local buffer = buffers.of(result.uri)
  if buffer ~= action.buffer then
    hide()
    action.buffer = buffer
    windows.show(buffer, vim.api.nvim_get_mode().mode == 'n')
    show(result.range.start.line)
  end
  draw()
  if M.is_shown() and buffer ~= action.source then
    go_there()
  elseif not is_in_view() then
    notices.tell(('%s is done. `:LspLlm keep` goes there.'):format(action.title))
  end
end

---@param argument table Of `lsp-llm.action`.
local function ask(argument)
  requests_made = requests_made + 1
  local client, diff = action.client, { version = private.version(action.buffer), hunks = {} }
  local request = { token = TOKEN_PREFIX .. requests_made, diff = diff }
  local asked = vim.tbl_extend('force', argument, { preview = true, partialResultToken = request.token })
  local params = { command = 'lsp-llm.action', arguments = { asked } }
  action.request = request
  request.id = select(2, client:request('workspace/executeCommand', params, function(err, result)
    if not (action and action.request == request) then
      return
    elseif err then
      end_request()
      notices.complain(err.message)
    elseif result.question then
      end_request()
      server.execute(client, 'action', argument)
    else
      finish(result)
    end
  end))
  draw()
end

local function begin(client, buffer, title, argument)
  close('discarded')
  action = { client = client, title = title, source = buffer, buffer = buffer }
  show(argument.range.start.line)
  if M.is_shown() and vim.fn.winline() > vim.fn.winheight(0) * 2 / 3 then
    vim.cmd('normal! zz') -- The diff would grow past the window's edge.
  end
  ask(argument)
end

--- Takes a `$/progress` notification.
---@return boolean # Whether it was the diff of an action.
function M.on_progress(params)
  if action and action.request and params.token == action.request.token then
    action.request.diff = params.value
    draw()
  end
  return vim.startswith(tostring(params.token), TOKEN_PREFIX)
end

--- Runs a code action that the user chose.
---@param command lsp.Command
function M.run(command, context)
  local client, argument = vim.lsp.get_client_by_id(context.client_id), (command.arguments or {})[1]
  if not (argument and argument.range) or vim.list_contains(ANSWERED_IN_A_CHAT, argument.action) then
    server.execute(client, 'action', argument)
  else
    begin(client, context.bufnr, (command.title or 'Edit'):gsub('^lsp%-llm: ', ''), argument)
  end
end

--- Calls `use` with the instruction, which the user is asked for if it is empty.
function M.with_instruction(instruction, prompt, use)
  if instruction and instruction ~= '' then
    return use(instruction)
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and typed:find('%S') then
      use(typed)
    end
  end)
end

--- Has the model change some lines. Without them it refines the diff on show, or else takes the
--- function at the cursor.
---@param first? integer From 1.
---@param last? integer
---@param instruction? string By default, the user is asked.
function M.edit(first, last, instruction)
  local client, buffer = server.client(0), vim.api.nvim_get_current_buf()
  local refined = M.is_shown() and not first and action.proposal and action
  if not (client or refined) then
    return notices.complain('The server is not attached here. See `:checkhealth lsp-llm`.')
  end
  local code = not refined and cursor.code(client, first, last)
  M.with_instruction(instruction, refined and 'Refine: ' or 'Edit: ', function(typed)
    if code then
      begin(client, buffer, 'Edit', vim.tbl_extend('error', code, { instruction = typed }))
    elseif action == refined then
      M.stop()
      ask({ refine = { id = action.proposal.id }, instruction = typed })
    end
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
  vim.api.nvim_create_autocmd('VimResized', {
    group = group,
    callback = function()
      if M.is_shown() then
        draw()
      end
    end,
  })
  -- A file that is reloaded keeps its version, so the diff must wait for the server's next.
  vim.api.nvim_create_autocmd('BufReadPre', {
    group = group,
    callback = function(event)
      if action and action.proposal and event.buf == action.buffer and server.client(event.buf) then
        action.proposal.version = NO_VERSION
      end
    end,
  })
  vim.api.nvim_create_autocmd({ 'LspDetach', 'BufUnload' }, {
    group = group,
    callback = function(event)
      local is_ours = action and (event.buf == action.source or event.buf == action.buffer)
      if is_ours and (event.event == 'BufUnload' or event.data.client_id == action.client.id) then
        close('discarded')
      end
    end,
  })
end

return M
