--- The plugin's highlight groups, which a user or a colour scheme may set instead.
local M = {}

local function define()
  local removed = vim.api.nvim_get_hl(0, { name = 'Removed', link = false })
  for name, look in pairs({
    LspLlmOld = { fg = removed.fg, ctermfg = removed.ctermfg, strikethrough = true },
    LspLlmNew = { link = 'DiffAdd' },
    LspLlmNote = { link = 'Comment' },
    LspLlmWarning = { link = 'WarningMsg' },
  }) do
    vim.api.nvim_set_hl(0, name, vim.tbl_extend('error', look, { default = true }))
  end
end

function M.create()
  define()
  local group = vim.api.nvim_create_augroup('lsp-llm.highlights', {})
  vim.api.nvim_create_autocmd('ColorScheme', { group = group, callback = define })
end

return M
