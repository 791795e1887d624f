--- The completion popup: for `@` in a chat, and for suggestions on 0.11, which has no ghost text.
local M = {}

local keys = require('lsp-llm.keys')
local server = require('lsp-llm.server')
local windows = require('lsp-llm.windows')

local MENTION = '@%S*$'

local function before_cursor()
  return vim.api.nvim_get_current_line():sub(1, vim.fn.col('.') - 1)
end

--- Whether the user is typing the name of a file or a symbol in a chat.
function M.is_at_mention()
  return windows.is_chat(0) and before_cursor():find(MENTION) ~= nil
end

---@return integer? # The index of our item in the open popup, from 0: the selected one or the first.
local function our_item()
  local client = server.client(0)
  if not client or vim.fn.pumvisible() == 0 then
    return nil
  end
  local popup = vim.fn.complete_info({ 'items', 'selected' })
  local function is_ours(item)
    return vim.tbl_get(item or {}, 'user_data', 'nvim', 'lsp', 'client_id') == client.id
  end
  if is_ours(popup.items[popup.selected + 1]) then
    return popup.selected
  end
  for index, item in ipairs(popup.items) do
    if is_ours(item) then
      return index - 1
    end
  end
end

---@param index integer The item to insert, or -1 for none.
local function close_popup(index)
  keys.before_next_key(function()
    vim.api.nvim_select_popupmenu_item(index, true, true, {})
  end)
end

function M.accept()
  local index = our_item()
  if index then
    close_popup(index)
  end
  return index ~= nil
end

local function decline()
  return false
end

--- The popup has one item, which is taken whole, and it opens only when the user types.
M.accept_word, M.accept_line, M.next, M.previous = decline, decline, decline, decline
M.keep_quiet = decline

function M.is_shown()
  return our_item() ~= nil
end

function M.dismiss()
  local shown = our_item() ~= nil
  if shown then
    close_popup(-1)
  end
  return shown
end

function M.suggest()
  vim.schedule(vim.lsp.completion.get)
  return server.client(0) ~= nil
end

--- Has 0.11 insert a plain item's line, as 0.12 does. It would cut a commit message at a space.
local function whole_line(item)
  local is_plain = item.insertTextFormat ~= vim.lsp.protocol.InsertTextFormat.Snippet
  return { word = is_plain and item.textEdit and item.textEdit.newText:match('[^\r\n]*') or nil }
end

---@param pattern string What the line must end with, at the cursor, for the popup to open.
local function open_after(pattern, client, buffer, group)
  if package.loaded['blink.cmp'] or package.loaded.cmp then
    return -- These show every server's items in a popup of their own.
  end
  vim.lsp.completion.enable(true, client.id, buffer, { convert = whole_line })
  -- By default, Neovim would insert a sole item without asking.
  vim.api.nvim_buf_call(buffer, function()
    vim.opt_local.completeopt = vim.list_extend(vim.opt.completeopt:get(), { 'menuone', 'noselect' })
  end)
  -- Neovim's own `autotrigger` fires on punctuation only, and never within a word.
  vim.api.nvim_create_autocmd('InsertCharPre', {
    group = group,
    buffer = buffer,
    callback = function()
      if (before_cursor() .. vim.v.char):find(pattern) and (vim.fn.pumvisible() == 0 or our_item()) then
        M.suggest()
      end
    end,
  })
  -- 0.11 would go on asking a client that has ended, and open no popup without its answer.
  vim.api.nvim_create_autocmd('LspDetach', {
    buffer = buffer,
    callback = function(event)
      if event.data.client_id == client.id then
        vim.lsp.completion.enable(false, client.id, buffer)
        return true
      end
    end,
  })
end

function M.attach(client, buffer, group)
  open_after('', client, buffer, group)
end

--- Where suggestions are ghost text, only a mention opens the popup.
function M.attach_to_chat(client, buffer, group)
  open_after(MENTION, client, buffer, group)
end

return M
