--- Every use of a private member of Neovim. Its inline completion has no public way to be given
--- an item, or to tell which one it shows. Should these members go, Neovim asks the server by
--- itself, and plain suggestions still come.
local M = {}

local function completor(buffer)
  return vim.tbl_get(vim.lsp._capability or {}, 'all', 'inline_completion', 'active', buffer)
end

--- The version of the buffer's text that servers know; 0 until it is changed.
function M.version(buffer)
  return vim.lsp.util.buf_versions[buffer]
end

--- Whether the server of this name has been started, but has not answered yet.
function M.is_starting(name)
  return vim.iter(vim.lsp.get_clients({ name = name, _uninitialized = true })):any(function(client)
    return not client.initialized
  end)
end

--- Whether `vim.notify` is still Neovim's, which writes on the command line.
function M.has_own_notify()
  return debug.getinfo(vim.notify, 'S').source:find('vim/[_%w/]*editor') ~= nil
end

--- Neovim leaves out the start of an item where the text after the cursor begins alike, though
--- ours are inserted whole.
local function draw_whole(buffer, item)
  local namespace = vim.api.nvim_create_namespace('nvim.lsp.inline_completion')
  local lines = vim.tbl_map(function(line)
    return { { line, 'ComplHint' } }
  end, vim.split(item.insert_text, '\n'))
  local look = { virt_text = lines[1], virt_lines = vim.list_slice(lines, 2), virt_text_pos = 'inline' }
  local row, column = item.range:to_extmark()
  look.hl_mode = 'combine'
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  vim.api.nvim_buf_set_extmark(buffer, namespace, row, column, look)
end

--- Keeps Neovim from asking this client for ghost text, since it shows answers however late.
---@return boolean # Whether the asking is now up to the caller.
function M.take_over_ghost_text(client, buffer)
  local state = completor(buffer)
  if not (state and state.client_state[client.id]) then
    return false
  end
  function state:request(kind)
    local ours = self.client_state[client.id]
    self.client_state[client.id] = nil
    getmetatable(self).request(self, kind)
    self.client_state[client.id] = ours
  end
  function state:show(hint)
    getmetatable(self).show(self, hint)
    if self.current and self.current.client_id == client.id then
      draw_whole(buffer, self.current)
    end
  end
  return true
end

---@return integer? # The id of the client whose ghost text is on show.
function M.ghost_text_owner(buffer)
  return vim.tbl_get(completor(buffer) or {}, 'current', 'client_id')
end

--- Has Neovim draw an item as the client's, so that `vim.lsp.inline_completion.get()` takes it too.
---@param item? lsp.InlineCompletionItem Without one, the client's ghost text goes.
function M.set_ghost_text(client_id, buffer, item)
  local state = completor(buffer)
  if state and state.client_state[client_id] then
    state.client_state[client_id].items = { item }
    if item or M.ghost_text_owner(buffer) == client_id then
      state:select(1)
    end
  end
end

return M
