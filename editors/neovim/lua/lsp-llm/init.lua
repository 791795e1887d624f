--- Code completion and chat from lsp-llm. See `:help lsp-llm`.
local M = {}

local has_ghost_text = vim.lsp.inline_completion ~= nil
local popup = require('lsp-llm.popup')
local suggestions = has_ghost_text and require('lsp-llm.ghost') or popup
local action = require('lsp-llm.action')
local cursor = require('lsp-llm.cursor')
local next_edit = require('lsp-llm.next_edit')
local private = require('lsp-llm.private')
local server = require('lsp-llm.server')
local windows = require('lsp-llm.windows')

local CAPABILITIES = { suggestionReady = has_ghost_text, nextEdit = true, proposals = true, relay = true }

---@type lsp-llm.Place? Where the user asked for a suggestion before the server had started.
local asked_early

local function attach(client, buffer, group)
  suggestions.attach(client, buffer, group)
  if has_ghost_text and windows.is_chat(buffer) then
    popup.attach_to_chat(client, buffer, group)
  end
  vim.schedule(function()
    next_edit.on_attach(buffer)
    if cursor.is_at(asked_early) and cursor.is_inserting() then
      suggestions.suggest()
    end
  end)
end

function M.suggest()
  asked_early = private.is_starting('lsp-llm') and cursor.place() or nil
  return asked_early ~= nil or suggestions.suggest()
end

function M.accept()
  return popup.is_at_mention() and popup.accept() or suggestions.accept() or next_edit.accept()
end

function M.dismiss()
  return popup.is_at_mention() and popup.dismiss() or suggestions.dismiss() or next_edit.dismiss()
end

M.accept_word = suggestions.accept_word
M.accept_line = suggestions.accept_line
M.next = suggestions.next
M.previous = suggestions.previous

---@return string # Such as "lsp-llm: ready"; empty where the server is not attached.
function M.statusline()
  return server.client(0) and require('lsp-llm.notices').statusline() or ''
end

---@class lsp-llm.Options
---@field cmd? string[] The server's command line.
---@field filetypes? string[] Where to attach; by default in every buffer that has one.
---@field settings? table The server's settings, shaped like its config.toml.
---@field keys? table<string, string> A key for each action. See `:help lsp-llm-keys`.

---@param options? lsp-llm.Options
function M.setup(options)
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.notify('lsp-llm: Neovim 0.11 or newer is needed.', vim.log.levels.ERROR)
  end
  options = options or {}
  vim.validate('cmd', options.cmd, 'table', true, "a list, such as { 'lsp-llm' }")
  for _, name in ipairs({ 'filetypes', 'settings', 'keys' }) do
    vim.validate(name, options[name], 'table', true)
  end

  local settings = options.settings
  if has_ghost_text then
    settings = vim.tbl_deep_extend('keep', settings or {}, { completion = { popup = false } })
  end
  vim.lsp.config('lsp-llm', {
    cmd = options.cmd,
    -- Chats are Markdown.
    filetypes = options.filetypes and vim.list_extend({ 'markdown', 'gitcommit' }, options.filetypes),
    settings = { ['lsp-llm'] = settings },
    capabilities = { experimental = { ['lsp-llm'] = CAPABILITIES } },
    handlers = {
      ['lsp-llm/suggestionReady'] = suggestions.on_ready,
      ['lsp-llm/nextEditReady'] = next_edit.on_ready,
    },
  })

  require('lsp-llm.commands').create()
  require('lsp-llm.highlights').create()
  require('lsp-llm.keys').bind(options.keys or {}, M)
  next_edit.start(options.keys or {}, suggestions)
  action.start(options.keys or {})
  suggestions.on_change, action.on_change = next_edit.refresh, next_edit.refresh
  require('lsp-llm.relay.diagnostics').start()
  server.start(attach)
end

return M
