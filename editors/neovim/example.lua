-- lsp-llm for Neovim. Add this to init.lua, after your plugin manager's lines.
vim.opt.runtimepath:append("/path/to/editors/neovim")
require('lsp-llm').setup({
  cmd = { "lsp-llm" },
  -- While there is no suggestion, these keys do what they did before.
  keys = { accept = '<Tab>', accept_word = '<M-Right>', dismiss = '<C-]>', suggest = '<M-\\>' },
})
