--- A strip of text over the bottom of the screen, which takes no keys and shows in Insert mode too.
local M = {}

local namespace = vim.api.nvim_create_namespace('lsp-llm.banner')
local SHORTEST_MS, MS_PER_CHARACTER, RETRY_MS = 3000, 50, 100

---@type { key: any, text: string, highlight: string?, is_pinned: boolean? }[]
local entries = {}
local buffer, window = -1, -1

local function write()
  if not vim.api.nvim_buf_is_loaded(buffer) then
    buffer = vim.api.nvim_create_buf(false, true)
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local row = 0
  for _, entry in ipairs(entries) do
    local lines = vim.split(entry.text, '\r?\n')
    vim.api.nvim_buf_set_lines(buffer, row, -1, true, lines)
    local look = { end_row = row + #lines, hl_group = entry.highlight, strict = false }
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, look)
    row = row + #lines
  end
end

local function open()
  local bottom = vim.o.lines - vim.o.cmdheight - 1
  local is_at_top = vim.fn.screenpos(0, vim.fn.line('.'), vim.fn.col('.')).row > bottom * 2 / 3
  window = vim.api.nvim_open_win(buffer, false, {
    relative = 'editor',
    anchor = is_at_top and 'NW' or 'SW', -- Away from the cursor.
    row = is_at_top and 0 or bottom,
    col = 0,
    width = vim.o.columns,
    height = 1,
    style = 'minimal',
    border = 'none',
    focusable = false,
    noautocmd = true,
  })
  vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  local needed = vim.api.nvim_win_text_height(window, {}).all
  vim.api.nvim_win_set_height(window, math.min(needed, math.max(math.floor(bottom / 2), 1)))
end

local function draw()
  if vim.api.nvim_win_is_valid(window) then -- The user may have closed it, with `:only`.
    vim.api.nvim_win_close(window, true)
  end
  if entries[1] then
    write()
    open()
  end
  -- Neovim draws no window while a command is typed. A prompt's list of choices must stay, though.
  if vim.fn.getcmdtype():find('[:/?]') then
    vim.cmd.redraw()
  end
end

--- Scheduled work also runs while an <expr> mapping waits for a key, when |textlock| holds.
local function draw_when_unlocked()
  local ok, problem = pcall(draw)
  if not ok and tostring(problem):find('E565') then
    vim.defer_fn(draw_when_unlocked, RETRY_MS)
  elseif not ok then
    error(problem, 0)
  end
end

local redraw = vim.schedule_wrap(draw_when_unlocked)

-- A floating window belongs to one tab page, and keeps its size.
vim.api.nvim_create_autocmd({ 'TabEnter', 'VimResized' }, {
  group = vim.api.nvim_create_augroup('lsp-llm.banner', {}),
  callback = function()
    if entries[1] then
      redraw()
    end
  end,
})

local function keep_only(is_kept)
  entries = vim.tbl_filter(is_kept, entries)
  redraw()
end

function M.remove(key)
  keep_only(function(entry)
    return entry.key ~= key
  end)
end

function M.clear_flashes()
  keep_only(function(entry)
    return entry.is_pinned
  end)
end

function M.unpin_all()
  keep_only(function(entry)
    return not entry.is_pinned
  end)
end

--- Shows `text` until its `key` is removed.
function M.pin(key, text)
  table.insert(entries, { key = key, text = text, highlight = 'LspLlmNote', is_pinned = true })
  redraw()
end

--- Shows `text` for as long as it takes to read, above what is already there.
function M.flash(text, highlight)
  local key = {}
  table.insert(entries, 1, { key = key, text = text, highlight = highlight })
  redraw()
  vim.defer_fn(function()
    M.remove(key)
  end, SHORTEST_MS + MS_PER_CHARACTER * #text)
end

return M
