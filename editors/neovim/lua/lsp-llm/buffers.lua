--- Which buffer a URI stands for.
local M = {}

--- Neovim gives this URI to every buffer that has no name, and `vim.uri_to_bufnr` makes a new one.
local UNNAMED = 'file://'

---@return integer? buffer, vim.lsp.Client? client
local function attached_unnamed()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'lsp-llm' })) do
    for buffer in pairs(client.attached_buffers) do
      if vim.uri_from_bufnr(buffer) == UNNAMED then
        return buffer, client
      end
    end
  end
end

---@return integer
function M.of(uri)
  return uri == UNNAMED and attached_unnamed() or vim.uri_to_bufnr(uri)
end

--- The server could not tell two buffers without a name apart, so it gets only the newer.
function M.make_room_for(buffer)
  local other, client = attached_unnamed()
  if other and other ~= buffer and vim.uri_from_bufnr(buffer) == UNNAMED then
    vim.lsp.buf_detach_client(other, client.id)
  end
end

return M
