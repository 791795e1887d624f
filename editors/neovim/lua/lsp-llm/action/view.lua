--- Draws an action's diff in the text, under a heading that says how it stands.
local M = {}

local namespace = vim.api.nvim_create_namespace('lsp-llm.action')
local places = vim.api.nvim_create_namespace('lsp-llm.action.places')
local ANCHOR, HEADING = 1, 2

--- Changes that are more lines than this from each other may not be seen together.
local NEAR = 15

---@class lsp-llm.Hunk Lines to put in the place of others.
---@field line integer From 0.
---@field removed integer
---@field added string[]

local function mark(buffer, row, options)
  options.strict = false
  vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, options)
end

local function set_place(buffer, id, row)
  vim.api.nvim_buf_set_extmark(buffer, places, row, 0, { id = id, strict = false })
end

local function row_of(buffer, id)
  local row = vim.api.nvim_buf_get_extmark_by_id(buffer, places, id, {})[1] or 0
  return math.min(row, vim.api.nvim_buf_line_count(buffer) - 1)
end

--- Says where the code that was asked about starts. Neovim moves that place as the user types.
function M.anchor(buffer, row)
  set_place(buffer, ANCHOR, row)
  set_place(buffer, HEADING, row)
end

---@return integer # From 1.
function M.heading_line(buffer)
  return row_of(buffer, HEADING) + 1
end

--- Where the changes at the anchor begin, and the lines of those that are far from there.
---@return integer row, integer[] elsewhere
local function survey(hunks, anchor)
  local nearest, row, elsewhere = hunks[1].line, nil, {}
  for _, hunk in ipairs(hunks) do
    nearest = math.abs(hunk.line - anchor) < math.abs(nearest - anchor) and hunk.line or nearest
  end
  for _, hunk in ipairs(hunks) do
    if math.abs(hunk.line - nearest) > NEAR then
      table.insert(elsewhere, hunk.line + 1)
    else
      row = row or hunk.line
    end
  end
  return row, elsewhere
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

---@param hunks lsp-llm.Hunk[]
---@param note string
---@param warning? string
---@param is_whole boolean Until then the heading stays at the anchor.
function M.draw(buffer, hunks, note, warning, is_whole)
  local row, elsewhere = row_of(buffer, ANCHOR), {}
  if is_whole and hunks[1] then
    row, elsewhere = survey(hunks, row)
  end
  if elsewhere[1] then
    note = ('%s Also changes line %s.'):format(note, table.concat(elsewhere, ', '))
  end
  M.clear(buffer)
  set_place(buffer, HEADING, row)
  local above = { [row] = wrapped(warning or '', 'LspLlmWarning') }
  vim.list_extend(above[row], wrapped(note, 'LspLlmNote'))
  for _, hunk in ipairs(hunks) do
    local after = hunk.line + hunk.removed
    if hunk.removed > 0 then
      mark(buffer, hunk.line, { end_row = after, hl_group = 'LspLlmOld', hl_eol = true })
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
