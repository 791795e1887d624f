local notices = require('lsp-llm.notices')

--- Opens a document beside the code, where Neovim would replace the code with it.
local function show_document(err, params, context)
  if not params.external and vim.fn.bufwinid(vim.uri_to_bufnr(params.uri)) == -1 then
    local window = vim.api.nvim_open_win(0, params.takeFocus == true, { split = 'right' })
    vim.api.nvim_win_call(window, function()
      vim.cmd.buffer(vim.uri_to_bufnr(params.uri))
      vim.bo.buflisted = true
    end)
  end
  return vim.lsp.handlers['window/showDocument'](err, params, context)
end

---@type vim.lsp.Config
return {
  cmd = { 'lsp-llm' },
  root_dir = function(buffer, on_dir)
    if vim.bo[buffer].buftype == '' then
      on_dir(vim.fs.root(buffer, '.git'))
    end
  end,
  -- One server for all projects, since each server loads a model.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  -- The server starts on a suggestion as soon as it hears of a key.
  flags = { debounce_text_changes = 0 },
  handlers = {
    ['lsp-llm/status'] = notices.on_status,
    ['window/showMessage'] = notices.on_message,
    ['window/showDocument'] = show_document,
  },
}
