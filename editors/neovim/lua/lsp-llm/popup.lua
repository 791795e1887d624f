--- Suggestions in the completion popup, for Neovim 0.11, which has no ghost text.
local M = {}

local server = require('lsp-llm.server')

---@return integer? # The index of our item in the open popup, from 0.
local function our_item()
  local client = server.client(0)
  if not client or vim.fn.pumvisible() == 0 then
    return nil
  end
  for index, item in ipairs(vim.fn.complete_info({ 'items' }).items) do
    if vim.tbl_get(item, 'user_data', 'nvim', 'lsp', 'client_id') == client.id then
      return index - 1
    end
  end
end

--- Scheduled, so that it works from an <expr> mapping.
---@param index integer The item to insert, or -1 for none.
local function close_popup(index)
  vim.schedule(function()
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

function M.attach(client, buffer, group)
  if package.loaded['blink.cmp'] or package.loaded.cmp then
    return -- These show every server's items in a popup of their own.
  end
  vim.lsp.completion.enable(true, client.id, buffer)
  -- By default, Neovim would insert a sole item without asking.
  vim.api.nvim_buf_call(buffer, function()
    vim.opt_local.completeopt = vim.list_extend(vim.opt.completeopt:get(), { 'menuone', 'noselect' })
  end)
  -- Neovim's own `autotrigger` fires on punctuation only, and never within a word.
  vim.api.nvim_create_autocmd('InsertCharPre', {
    group = group,
    buffer = buffer,
    callback = function()
      if vim.fn.pumvisible() == 0 or our_item() then
        M.suggest()
      end
    end,
  })
end

return M
