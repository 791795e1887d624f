--- Starts the server, and tells it about projects and the cursor.
local M = {}

local notices = require('lsp-llm.notices')

local REST_MS = 300
local SIGTERM = 15

---@type string[]? The command line that `spawn` runs.
local command_line

---@param buffer? integer Only if it is attached to this buffer.
---@return vim.lsp.Client?
function M.client(buffer)
  return vim.iter(vim.lsp.get_clients({ name = 'lsp-llm', bufnr = buffer })):find(function(client)
    return not client:is_stopped() -- Neovim lists it until its process has ended.
  end)
end

---@param client? vim.lsp.Client
function M.is_ours(client)
  return client ~= nil and client.name == 'lsp-llm'
end

--- The language servers that run beside ours.
---@param buffer? integer Only those that are attached to this buffer.
---@return vim.lsp.Client[]
function M.others(buffer)
  return vim.tbl_filter(function(client)
    return not (M.is_ours(client) or client:is_stopped())
  end, vim.lsp.get_clients({ bufnr = buffer }))
end

--- Runs one of the server's commands, and tells the user if it fails.
---@param name string Without "lsp-llm.".
---@param on_result? fun(result: any)
function M.execute(client, name, argument, on_result)
  local params = { command = 'lsp-llm.' .. name, arguments = argument and { argument } }
  client:request('workspace/executeCommand', params, function(err, result)
    if err then
      notices.complain(err.message)
    elseif on_result then
      on_result(result)
    end
  end)
end

--- Sends the command that came with a suggestion or an edit, to say that it was taken.
---@param command lsp.Command
function M.credit(client, command)
  client:exec_cmd(command, nil, function() end)
end

--- Starts the process as Neovim would, but tells of a crash in its place: Neovim's message stops at
--- "Press ENTER", and it gives one for any exit status but 0.
---@param dispatchers vim.lsp.rpc.Dispatchers
local function spawn(dispatchers)
  local function on_exit(code, signal)
    dispatchers.on_exit(0, 0)
    if code ~= 0 or (signal ~= 0 and signal ~= SIGTERM) then
      local cause = signal ~= 0 and 'signal ' .. signal or 'status ' .. code
      local advice = '`:LspLlm restart` starts it again, and `lsp-llm doctor` looks for faults.'
      vim.schedule_wrap(notices.complain)(('The server has ended with %s. %s'):format(cause, advice))
    end
  end
  local config = vim.lsp.config['lsp-llm']
  local process = { cwd = config.cmd_cwd, env = config.cmd_env, detached = config.detached }
  return vim.lsp.rpc.start(command_line, vim.tbl_extend('force', dispatchers, { on_exit = on_exit }), process)
end

---@return string[]|function
function M.cmd()
  local cmd = vim.lsp.config['lsp-llm'].cmd
  return cmd == spawn and command_line or cmd
end

---@return string? problem
function M.missing_program()
  local cmd = M.cmd()
  if type(cmd) == 'table' and vim.fn.executable(cmd[1]) == 0 then
    return ('Cannot find %s. `lsp-llm setup neovim` prints the `cmd` to use.'):format(cmd[1])
  end
end

local function add_project(client, buffer)
  local root = vim.fs.root(buffer, '.git')
  local folders = client.workspace_folders or {}
  local function is_root(folder)
    return folder.name == root
  end
  if root and not vim.iter(folders):any(is_root) then
    local added = { { name = root, uri = vim.uri_from_fname(root) } }
    client.workspace_folders = vim.list_extend(folders, added)
    client:notify('workspace/didChangeWorkspaceFolders', {
      event = { added = added, removed = {} },
    })
  end
end

local function send_cursor()
  local client = M.client(0)
  if client then
    client:notify('lsp-llm/cursor', vim.lsp.util.make_position_params(0, client.offset_encoding))
  end
end

--- CursorHold would wait for 'updatetime', four seconds by default.
local rest_timer = assert(vim.uv.new_timer())
local function restart_rest_timer()
  rest_timer:start(REST_MS, 0, vim.schedule_wrap(send_cursor))
end

--- Has the server start for the open buffers, and for those to come.
local function enable()
  local problem, cmd = M.missing_program(), M.cmd()
  if problem then
    return notices.tell(problem, vim.log.levels.WARN)
  elseif type(cmd) == 'table' then
    command_line = cmd
    vim.lsp.config('lsp-llm', { cmd = spawn })
  end
  vim.lsp.enable('lsp-llm')
end

function M.restart()
  local client = M.client()
  if client then
    client:stop()
  end
  enable()
end

---@param on_attach fun(client: vim.lsp.Client, buffer: integer, group: integer)
function M.start(on_attach)
  local group = vim.api.nvim_create_augroup('lsp-llm', {})
  vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'BufEnter' }, {
    group = group,
    callback = restart_rest_timer,
  })
  vim.api.nvim_create_autocmd('LspAttach', {
    group = group,
    callback = function(event)
      local client = vim.lsp.get_client_by_id(event.data.client_id)
      if M.is_ours(client) then
        add_project(client, event.buf)
        vim.api.nvim_clear_autocmds({ group = group, buffer = event.buf })
        on_attach(client, event.buf, group)
      end
    end,
  })
  enable()
end

return M
