--- Draws an action's diff in the text, under a heading that says how it stands.
local M = {}

local namespace = vim.api.nvim_create_namespace('lsp-llm.action')

local function mark(buffer, row, options)
  options.strict = false
  vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, options)
end

--- Virtual lines do not wrap by themselves.
local function wrapped(text, highlight)
  local window = vim.fn.getwininfo(vim.api.nvim_get_current_win())[1]
  local lines = {}
  for word in text:gmatch('%S+') do
    local longer = #lines > 0 and lines[#lines] .. ' ' .. word
    if longer and vim.fn.strdisplaywidth(longer) <= window.width - window.textoff then
      lines[#lines] = longer
    else
      table.insert(lines, word)
    end
  end
  return vim.tbl_map(function(line)
    return { { line, highlight } }
  end, lines)
end

function M.clear(buffer)
  if vim.api.nvim_buf_is_loaded(buffer) then
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

---@param row integer Where the heading goes, from 0.
---@param hunks lsp-llm.Hunk[]
---@param note string
---@param warning? string
function M.draw(buffer, row, hunks, note, warning)
  local above = { [row] = wrapped(warning or '', 'LspLlmWarning') }
  vim.list_extend(above[row], wrapped(note, 'LspLlmNote'))
  for _, hunk in ipairs(hunks) do
    local after = hunk.row + hunk.removed
    if hunk.removed > 0 then
      mark(buffer, hunk.row, { end_row = after, hl_group = 'LspLlmOld', hl_eol = true })
    end
    above[after] = above[after] or {}
    for _, line in ipairs(hunk.added) do
      table.insert(above[after], { { line == '' and ' ' or line, 'LspLlmNew' } })
    end
  end
  local count = vim.api.nvim_buf_line_count(buffer)
  for at, lines in pairs(above) do
    mark(buffer, math.min(at, count - 1), { virt_lines = lines, virt_lines_above = at < count })
  end
  local on_top = buffer == vim.api.nvim_get_current_buf() and above[vim.fn.line('w0') - 1]
  if on_top then
    vim.fn.winrestview({ topfill = #on_top }) -- Or they would stay above the window's edge.
  end
end

return M
