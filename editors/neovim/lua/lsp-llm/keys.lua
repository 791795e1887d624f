--- Binds keys so that they keep their old meaning while lsp-llm shows nothing.
local M = {}

local ACTIONS = { 'accept', 'accept_word', 'accept_line', 'dismiss', 'suggest', 'next', 'previous' }
--- These are bound by the modules that show edits.
local EDIT_ACTIONS = { 'edit', 'accept_edit', 'dismiss_edit' }

--- The keys that take and drop a next edit or a diff, while one is on show.
---@param keys table<string, string> The `keys` of `setup`.
---@return string accept, string dismiss
function M.for_edits(keys)
  return keys.accept_edit or keys.accept or '<Tab>', keys.dismiss_edit or '<Esc>'
end

--- A key as a note in the text names it.
function M.name(key)
  return key:match('^<([^<>]+)>$') or key
end

--- Moves the key's present mapping to a <Plug> name.
local function set_aside(key, plug)
  local mapping = vim.fn.maparg(key, 'i', false, true)
  if vim.tbl_isempty(mapping) or mapping.buffer == 1 then
    vim.keymap.set('i', plug, key)
  elseif not vim.startswith(mapping.desc or '', 'lsp-llm: ') then
    mapping.lhs, mapping.lhsraw, mapping.lhsrawalt = plug, vim.keycode(plug), nil
    vim.fn.mapset('i', false, mapping)
  end
end

--- Binds Insert mode keys for good.
---@param keys table<string, string> A key for each action's name.
---@param actions table<string, fun(): boolean>
function M.bind(keys, actions)
  for name, key in pairs(keys) do
    if vim.list_contains(ACTIONS, name) then
      local otherwise = ('<Plug>(lsp-llm-instead-of-%s)'):format(name)
      set_aside(key, otherwise)
      vim.keymap.set('i', key, function()
        return actions[name]() and '<Ignore>' or otherwise
      end, { expr = true, desc = 'lsp-llm: ' .. name })
    elseif not vim.list_contains(EDIT_ACTIONS, name) then
      local known = table.concat(ACTIONS, ', ') .. ', ' .. table.concat(EDIT_ACTIONS, ', ')
      error(('lsp-llm: keys.%s is unknown. Use %s.'):format(name, known), 0)
    end
  end
end

--- Binds a key in the current buffer for a while. If `action` declines, the key does what it did.
---@param action fun(): boolean
---@return fun() give_back
function M.borrow(mode, key, action)
  local buffer, earlier = vim.api.nvim_get_current_buf(), vim.fn.maparg(key, mode, false, true)
  local press

  local function give_back()
    if not vim.api.nvim_buf_is_loaded(buffer) then
      return
    end
    vim.api.nvim_buf_call(buffer, function()
      if vim.fn.maparg(key, mode, false, true).callback == press then
        vim.keymap.del(mode, key, { buffer = buffer })
        if earlier.buffer == 1 then
          vim.fn.mapset(mode, false, earlier)
        end
      end
    end)
  end

  function press()
    if not action() then
      give_back()
      vim.api.nvim_feedkeys(vim.keycode(key), 'im', false)
    end
  end

  vim.keymap.set(mode, key, press, { buffer = buffer, nowait = true, desc = 'lsp-llm: the edit on show' })
  return give_back
end

local postponed = {}

--- Runs `work` after an <expr> mapping, which may change no text. With `vim.schedule`, keys that
--- are already typed would come first.
function M.before_next_key(work)
  table.insert(postponed, work)
  local command = "<Cmd>lua require('lsp-llm.keys').run_postponed()<CR>"
  vim.api.nvim_feedkeys(vim.keycode(command), 'in', false)
end

--- The same, after leaving the present mode.
function M.in_normal_mode(work)
  M.before_next_key(work)
  vim.api.nvim_feedkeys(vim.keycode('<C-\\><C-n>'), 'in', false)
end

function M.run_postponed()
  local all = postponed
  postponed = {}
  for _, work in ipairs(all) do
    work()
  end
end

return M
