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

--- Moves the key's global mapping, if it has one, to a <Plug> name.
local function set_aside(key, plug)
  local mapping = vim.iter(vim.api.nvim_get_keymap('i')):find(function(each)
    return vim.keycode(each.lhs) == vim.keycode(key)
  end)
  if not mapping then
    pcall(vim.keymap.del, 'i', plug) -- An earlier `setup` may have named another key.
  elseif not vim.startswith(mapping.desc or '', 'lsp-llm: ') then
    mapping.lhs, mapping.lhsraw, mapping.lhsrawalt = plug, vim.keycode(plug), nil
    vim.fn.mapset('i', false, mapping)
  end
end

--- What a mapping must give for the key to act as if it had none. See |i_ALT|. A key that begins
--- its own mapping is not mapped again, and unlike one of `noremap` it ends an abbreviation.
local function unmapped(key)
  local with_alt = key:match('^<[MmAa]%-(.+)>$')
  if not with_alt then
    return key
  end
  return '<Esc>' .. (vim.fn.strchars(with_alt) > 1 and ('<%s>'):format(with_alt) or with_alt:gsub('<', '<lt>'))
end

---@type string? The key that was passed to its earlier mapping, until Neovim gets a key from that.
local passed_on

--- An earlier mapping may begin with its own key, which then must not lead to it again.
---@param action fun(): boolean
local function keys_for(action, key, plug)
  if passed_on == key then
    return key
  elseif action() then
    return '<Ignore>'
  elseif vim.fn.maparg(plug, 'i') == '' then
    return unmapped(key)
  end
  local listener
  local function reset()
    passed_on = nil
    vim.on_key(nil, listener)
  end
  passed_on, listener = key, vim.on_key(reset, vim.api.nvim_create_namespace('lsp-llm.keys'))
  vim.schedule(reset) -- It may give none.
  return plug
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
        return keys_for(actions[name], key, otherwise)
      end, { expr = true, remap = true, desc = 'lsp-llm: ' .. name })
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

--- The same, once Insert mode completion has ended. Its next key would put back the text that it
--- began with, over any that was added meanwhile.
function M.after_completion(work)
  M.before_next_key(function()
    if vim.api.nvim_get_mode().mode == 'i' then
      return work()
    end
    M.before_next_key(work)
    vim.api.nvim_feedkeys(vim.keycode('<C-x><C-z>'), 'in', false)
  end)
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
