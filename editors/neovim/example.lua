-- lsp-llm for Neovim. Add this to init.lua, after your plugin manager's lines.
vim.opt.runtimepath:append("/path/to/editors/neovim")
require('lsp-llm').setup({
  cmd = { "lsp-llm" },
  -- While there is no suggestion, these keys do what they did before.
  keys = {
    accept = '<Tab>', -- Also takes a next edit, in Normal mode too.
    accept_word = '<M-Right>',
    accept_line = '<M-Down>',
    dismiss = '<C-]>',
    suggest = '<M-\\>',
    next = '<M-]>',
    previous = '<M-[>',
    edit = '<M-e>', -- Changes the selection as you say, in Visual and Normal mode.
  },
})
