--- Shows chats and other files beside the code, where Neovim would replace the code with them.
local M = {}

local cursor = require('lsp-llm.cursor')

function M.is_chat(buffer)
  return vim.api.nvim_buf_get_name(buffer):match('%.chat%.md$') ~= nil
end

local function window_for(buffer)
  local shown_in = vim.fn.bufwinid(buffer)
  if shown_in ~= -1 then
    return shown_in
  end
  local of_a_chat = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return M.is_chat(buffer) and M.is_chat(vim.api.nvim_win_get_buf(window))
  end)
  local is_floating = vim.api.nvim_win_get_config(0).relative ~= '' -- It cannot be split.
  local window = of_a_chat or vim.api.nvim_open_win(0, false, { split = 'right', win = is_floating and -1 or 0 })
  vim.api.nvim_win_call(window, function()
    vim.cmd('hide buffer ' .. buffer)
    vim.bo.buflisted = true
  end)
  return window
end

--- A chat takes the window of the last one.
---@param focus boolean
---@return integer? window None from the command-line window, which cannot be left.
function M.show(buffer, focus)
  if vim.fn.getcmdwintype() ~= '' then
    vim.fn.bufload(buffer)
    return nil
  end
  local window = window_for(buffer)
  if focus then
    vim.api.nvim_set_current_win(window)
  end
  return window
end

local function shows_the_end(window)
  return vim.fn.line('w$', window) == vim.fn.line('$', window)
end

--- Makes an edit. Each chat that showed its end goes on doing so, unless the user is working in it.
---@param edit fun(): any
function M.following_chats(edit)
  local busy = vim.fn.mode() ~= 'n' and vim.api.nvim_get_current_win()
  local following = vim.tbl_filter(function(window)
    return window ~= busy and M.is_chat(vim.api.nvim_win_get_buf(window)) and shows_the_end(window)
  end, vim.api.nvim_list_wins())
  local result = edit()
  for _, window in ipairs(following) do
    if not shows_the_end(window) then
      vim.api.nvim_win_set_cursor(window, { vim.fn.line('$', window), 0 })
    end
  end
  return result
end

--- Handles `window/showDocument`. Neovim's handler would go to the first tab page that has the file.
function M.on_show_document(err, params, context)
  if params.external then
    return vim.lsp.handlers['window/showDocument'](err, params, context)
  end
  local window = M.show(vim.uri_to_bufnr(params.uri), params.takeFocus == true)
  if window and params.selection then
    local encoding = vim.lsp.get_client_by_id(context.client_id).offset_encoding
    vim.api.nvim_win_call(window, function()
      cursor.move_to(params.selection.start, encoding)
      vim.cmd('normal! zv')
    end)
  end
  return { success = window ~= nil }
end

return M
