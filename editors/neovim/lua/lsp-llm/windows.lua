--- Shows chats and other files beside the code, where Neovim would replace the code with them.
local M = {}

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
  local window = of_a_chat or vim.api.nvim_open_win(0, false, { split = 'right' })
  vim.api.nvim_win_call(window, function()
    vim.cmd('hide buffer ' .. buffer)
    vim.bo.buflisted = true
  end)
  return window
end

--- A chat takes the window of the last one.
---@param focus boolean
function M.show(buffer, focus)
  local window = window_for(buffer)
  if focus then
    vim.api.nvim_set_current_win(window)
  end
end

--- Handles `window/showDocument`.
function M.on_show_document(err, params, context)
  if not params.external then
    M.show(vim.uri_to_bufnr(params.uri), params.takeFocus == true)
  end
  return vim.lsp.handlers['window/showDocument'](err, params, context)
end

return M
