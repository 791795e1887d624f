--- Draws a next edit: the old text struck out and the new beside it, or a hint of where it is.
local M = {}

local namespace = vim.api.nvim_create_namespace('lsp-llm.next_edit')

---@type integer?
local drawn_in

local function mark(row, column, options)
  drawn_in, options.strict = vim.api.nvim_get_current_buf(), false
  vim.api.nvim_buf_set_extmark(drawn_in, namespace, row, column, options)
end

local function draw_note(row, text, proposal)
  if type(proposal.edit.message) == 'string' then
    text = ('%s · %s'):format(text, proposal.edit.message:gsub('%c', ' '))
  end
  mark(row, 0, { virt_text = { { ('[%s]'):format(text), 'LspLlmNote' } } })
end

local function draw_within_line(row, column, old, new)
  mark(row, column, { end_col = column + #old, hl_group = 'LspLlmOld' })
  mark(row, column + #old, { virt_text = { { new, 'LspLlmNew' } }, virt_text_pos = 'inline' })
end

--- Strikes out the lines that change, and puts the new ones under them.
local function draw_lines(row, old, new)
  while #old > 0 and old[#old] == new[#new] do
    old[#old], new[#new] = nil, nil
  end
  local same = 0
  while old[same + 1] and old[same + 1] == new[same + 1] do
    same = same + 1
  end
  local end_row = row + #old
  if #old > same then
    mark(row + same, 0, { end_row = end_row, hl_group = 'LspLlmOld', hl_eol = true })
  end
  local added = vim.tbl_map(function(line)
    return { { line == '' and ' ' or line, 'LspLlmNew' } }
  end, vim.list_slice(new, same + 1))
  local is_at_top = end_row < vim.fn.line('w0')
  mark(is_at_top and end_row or end_row - 1, 0, { virt_lines = added, virt_lines_above = is_at_top })
  if is_at_top then
    vim.fn.winrestview({ topfill = #added }) -- Or they would stay above the window's edge.
  end
end

function M.clear()
  if drawn_in and vim.api.nvim_buf_is_loaded(drawn_in) then
    vim.api.nvim_buf_clear_namespace(drawn_in, namespace, 0, -1)
  end
  drawn_in = nil
end

---@param proposal lsp-llm.Proposal
---@param key string The name of the key that takes it.
function M.draw(proposal, key)
  if proposal:is_jump() or not proposal:is_in_view() then
    local where = 'line ' .. proposal.row + 1
    if proposal.buffer ~= vim.api.nvim_get_current_buf() then
      local file = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(proposal.buffer), ':~:.')
      where = ('%s, %s'):format(file, where)
    end
    local note = proposal:is_jump() and '%s: go to %s' or '%s: next edit in %s'
    return draw_note(vim.fn.line('.') - 1, note:format(key, where), proposal)
  end
  local before, old, after = proposal:surroundings()
  local new = proposal.edit.text
  if (old .. new):find('\n') then
    local function lines(text)
      return vim.split(before .. text .. after, '\n')
    end
    draw_lines(proposal.row, lines(old), lines(new))
  else
    draw_within_line(proposal.row, #before, old, new)
  end
  draw_note(math.min(proposal.row, vim.fn.line('$') - 1), key, proposal)
end

return M
