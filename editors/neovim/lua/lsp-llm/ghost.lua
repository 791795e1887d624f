--- Suggestions as ghost text, on Neovim 0.12's inline completion.
local M = {}

local inline = vim.lsp.inline_completion
local Trigger = vim.lsp.protocol.InlineCompletionTriggerKind

--- Neovim has no public way to ask for a suggestion, or to look at the one it shows. If this
--- private one goes, suggestions still come, after Neovim's own delay of 200 ms.
local function completor()
  local buffer = vim.api.nvim_get_current_buf()
  return vim.tbl_get(vim.lsp._capability or {}, 'all', 'inline_completion', 'active', buffer)
end

local function is_ours(item)
  local client = vim.lsp.get_client_by_id(item.client_id)
  return client ~= nil and client.name == 'lsp-llm'
end

--- An item stays on show while the user types on, so it may start before the cursor.
---@return string? # What is left of it, unless the user typed something else.
local function remainder(item)
  local row, column = item.range:to_extmark()
  local cursor_row, cursor_column = unpack(vim.api.nvim_win_get_cursor(0))
  if row ~= cursor_row - 1 or column > cursor_column then
    return nil
  end
  local typed = vim.api.nvim_get_current_line():sub(column + 1, cursor_column)
  return vim.startswith(item.insert_text, typed) and item.insert_text:sub(#typed + 1) or nil
end

local function insert(text)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local lines = vim.split(text, '\n')
  vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column, lines)
  vim.api.nvim_win_set_cursor(0, { row + #lines - 1, (#lines == 1 and column or 0) + #lines[#lines] })
end

---@param portion fun(text: string): string
local function take(portion)
  return inline.get({
    on_accept = function(item)
      if not is_ours(item) then
        return item
      end
      local rest = remainder(item)
      if not rest then
        return nil
      end
      local text = portion(rest)
      insert(text)
      if text == rest and item.command then
        vim.lsp.get_client_by_id(item.client_id):exec_cmd(item.command, { bufnr = 0 })
      end
    end,
  })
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

function M.dismiss()
  return inline.get({ on_accept = function() end })
end

function M.suggest()
  local state = completor()
  if state then
    state:reset_timer() -- An automatic request would take this one's place.
    state:request(Trigger.Invoked)
  end
  return state ~= nil
end

local function refresh()
  local state = completor()
  if not state or not vim.startswith(vim.api.nvim_get_mode().mode, 'i') then
    return
  end
  if state.current and is_ours(state.current) and (remainder(state.current) or '') == '' then
    state.current = nil
    state:hide()
  end
  state:request(Trigger.Automatic)
end

--- An automatic request gets nothing while the model loads. One that the user made waits for it.
local function refresh_unless_asked(client)
  local function is_suggestion(request)
    return request.method == 'textDocument/inlineCompletion'
  end
  if not vim.iter(vim.tbl_values(client.requests)):any(is_suggestion) then
    refresh()
  end
end

function M.attach(client, buffer, group)
  inline.enable(true, { bufnr = buffer })
  vim.api.nvim_create_autocmd('CursorMovedI', {
    group = group,
    buffer = buffer,
    callback = refresh,
  })
  vim.api.nvim_create_autocmd('User', {
    group = vim.api.nvim_create_augroup('lsp-llm.ready', {}),
    pattern = 'LspLlmStatus',
    callback = function(event)
      if event.data.state == 'ready' then
        refresh_unless_asked(client)
      end
    end,
  })
end

return M
