--- Binds Insert mode keys that keep their old meaning while there is no suggestion.
local M = {}

local ACTIONS = { 'accept', 'accept_word', 'dismiss', 'suggest' }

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

---@param keys table<string, string> A key for each action's name.
---@param actions table<string, fun(): boolean>
function M.bind(keys, actions)
  for name, key in pairs(keys) do
    if not vim.list_contains(ACTIONS, name) then
      error(('lsp-llm: keys.%s is unknown. Use %s.'):format(name, table.concat(ACTIONS, ', ')), 0)
    end
    local otherwise = ('<Plug>(lsp-llm-instead-of-%s)'):format(name)
    set_aside(key, otherwise)
    vim.keymap.set('i', key, function()
      return actions[name]() and '<Ignore>' or otherwise
    end, { expr = true, desc = 'lsp-llm: ' .. name })
  end
end

return M
