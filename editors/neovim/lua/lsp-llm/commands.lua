--- The :LspLlm command.
local M = {}

local action = require('lsp-llm.action')
local cursor = require('lsp-llm.cursor')
local notices = require('lsp-llm.notices')
local server = require('lsp-llm.server')
local windows = require('lsp-llm.windows')

---@class lsp-llm.Invocation
---@field client vim.lsp.Client
---@field first? integer The range's first line, if one was given.
---@field last? integer
---@field text string What follows the subcommand's name.

local execute = server.execute

local function show(text)
  vim.cmd.new()
  vim.bo.buftype, vim.bo.bufhidden, vim.bo.swapfile = 'nofile', 'wipe', false
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(text, '\n'))
  vim.bo.modifiable = false
end

---@type table<string, fun(invocation: lsp-llm.Invocation)>
local subcommands = {}

function subcommands.chat(given)
  if windows.is_chat(0) then
    execute(given.client, 'chat', { uri = vim.uri_from_bufnr(0) })
  elseif given.first then
    local code = cursor.code(given.client, given.first, given.last)
    execute(given.client, 'action', vim.tbl_extend('error', code, { action = 'ask' }))
  else
    execute(given.client, 'chat')
  end
end

function subcommands.edit(given)
  action.edit(given.first, given.last, given.text)
end

for _, name in ipairs({ 'keep', 'discard' }) do
  subcommands[name] = function()
    if not action[name]() then
      notices.complain(('There is no diff to %s.'):format(name))
    end
  end
end

function subcommands.stop(given)
  action.stop() -- Neovim tells nobody that the server has cancelled a request.
  execute(given.client, 'stop')
end

--- With a range, it is the request of `edit` that is shown.
function subcommands.preview(given)
  local function preview(argument)
    execute(given.client, 'preview', argument, function(result)
      show(result.text)
    end)
  end
  if not given.first then
    local place = cursor.params(given.client)
    return preview({ uri = place.textDocument.uri, position = place.position })
  end
  local code = cursor.code(given.client, given.first, given.last)
  action.with_instruction(given.text, 'Preview the edit: ', function(instruction)
    preview({ action = vim.tbl_extend('error', code, { instruction = instruction }) })
  end)
end

function subcommands.search(given)
  if given.text == '' then
    return notices.complain('Add a question, such as `:LspLlm search where is the password checked`.')
  end
  execute(given.client, 'search', { query = given.text }, function(hits)
    if not hits[1] then
      return notices.tell(('No code was found for "%s".'):format(given.text))
    end
    local items = vim.tbl_map(function(hit)
      return { filename = vim.uri_to_fname(hit.uri), lnum = hit.line, text = hit.text }
    end, hits)
    vim.fn.setqflist({}, ' ', { title = 'lsp-llm: ' .. given.text, items = items })
    -- The first search waits for the index, and the user may be typing by now.
    if vim.api.nvim_get_mode().mode == 'n' and vim.fn.getcmdwintype() == '' then
      vim.cmd('botright copen')
    else
      notices.tell('The search is done. `:copen` lists what it found.')
    end
  end)
end

function subcommands.why(given)
  execute(given.client, 'why', { uri = vim.uri_from_bufnr(0) }, function(result)
    notices.tell(result.message)
  end)
end

subcommands.answer = notices.answer
subcommands.restart = server.restart

function subcommands.messages()
  show(table.concat(notices.history, '\n'))
end

function subcommands.status(given)
  execute(given.client, 'status', nil, function(result)
    notices.tell(notices.describe(result))
  end)
end

for _, name in ipairs({ 'retrain', 'rollback', 'toggle' }) do
  subcommands[name] = function(given)
    execute(given.client, name)
  end
end

local NAMES = vim.fn.sort(vim.tbl_keys(subcommands))

local function run(command)
  local name, text = command.args:match('^(%S*)%s*(.*)')
  local takes_text = name == 'edit' or name == 'search' or (name == 'preview' and command.range > 0)
  local subcommand, client = subcommands[name == '' and 'status' or name], server.client()
  if not subcommand then
    return notices.complain(('Use one of %s.'):format(table.concat(NAMES, ', ')))
  elseif text ~= '' and not takes_text then
    return notices.complain(('`:LspLlm %s` takes no text.'):format(name))
  elseif not client and name ~= 'messages' and name ~= 'restart' then
    return notices.complain('The server is not running. Open a file, or try `:LspLlm restart`.')
  end
  local first = command.range > 0 and command.line1 or nil
  subcommand({ client = client, first = first, last = command.line2, text = text })
end

function M.create()
  vim.api.nvim_create_user_command('LspLlm', run, {
    nargs = '?',
    range = true,
    desc = 'Edit, chat, search, retrain, pause or inspect lsp-llm',
    complete = function(lead, line, column)
      local is_in_text = line:sub(1, column):find('Lsp%a*%s+%S+%s') ~= nil
      return vim.tbl_filter(function(name)
        return vim.startswith(name, lead) and not is_in_text
      end, NAMES)
    end,
  })
end

return M
