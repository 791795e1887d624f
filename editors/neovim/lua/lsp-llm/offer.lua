--- The suggestions on offer at the cursor, followed while the user types through them.
local cursor = require('lsp-llm.cursor')

---@class lsp-llm.Suggestion
---@field text string What is left to insert.
---@field command? lsp.Command Tells the server that it was taken.

---@class lsp-llm.Offer
---@field place lsp-llm.Place
---@field suggestions lsp-llm.Suggestion[] Alternatives, in the order in which they came.
---@field index integer The one on show.
---@field private is_asked_for? boolean
---@field private tail string The line's text after the cursor.
local Offer = {}
Offer.__index = Offer

local function tail_at(place)
  return vim.api.nvim_get_current_line():sub(place.column + 1)
end

--- An empty offer at the cursor.
function Offer.new()
  local place = cursor.place()
  return setmetatable({ place = place, tail = tail_at(place), suggestions = {}, index = 1 }, Offer)
end

---@return lsp-llm.Suggestion?
function Offer:shown()
  return self.suggestions[self.index]
end

---@return string? # Nothing if the user did anything but type on.
function Offer:typed_since()
  local from, to = self.place, cursor.place()
  local is_ahead = to.row > from.row or (to.row == from.row and to.column > from.column)
  if to.buffer == from.buffer and is_ahead and tail_at(to) == self.tail then
    local lines = vim.api.nvim_buf_get_lines(0, from.row, to.row + 1, true)
    return table.concat(lines, '\n'):sub(from.column + 1, -#self.tail - 1)
  end
end

--- The offer at the cursor's new place: the rest of each suggestion that the user typed into.
function Offer:followed()
  local offer, typed = Offer.new(), self:typed_since()
  for _, suggestion in ipairs(typed and self.suggestions or {}) do
    if #typed < #suggestion.text and vim.startswith(suggestion.text, typed) then
      local rest = { text = suggestion.text:sub(#typed + 1), command = suggestion.command }
      table.insert(offer.suggestions, rest)
      if suggestion == self:shown() then
        offer.index, offer.is_asked_for = #offer.suggestions, self.is_asked_for
      end
    end
  end
  return offer
end

--- Shows the server's automatic answer, which may be longer than the last, or take that back.
--- The server does not know which alternative is on show, and says nothing while it is set to
--- suggest only on request.
---@param suggestion? lsp-llm.Suggestion
function Offer:renew(suggestion)
  local function is_grown(known)
    return suggestion ~= nil and vim.startswith(suggestion.text, known.text)
  end
  if self:shown() and is_grown(self:shown()) then
    self.suggestions[self.index] = suggestion
  elseif not (self.is_asked_for and (not suggestion or vim.iter(self.suggestions):any(is_grown))) then
    self.suggestions, self.index, self.is_asked_for = { suggestion }, 1, nil
  end
end

--- Adds the suggestions that the user asked for, if they are new, and shows the first of them.
---@return boolean # Whether there was one.
function Offer:add(suggestions)
  local count = #self.suggestions
  self.is_asked_for = true
  for _, suggestion in ipairs(suggestions) do
    local function is_same(known)
      return known.text == suggestion.text
    end
    if not vim.iter(self.suggestions):any(is_same) then
      table.insert(self.suggestions, suggestion)
    end
  end
  if #self.suggestions > count then
    self:select(count + 1)
  end
  return #self.suggestions > count
end

--- Shows another suggestion. The index wraps around.
function Offer:select(index)
  self.index = (index - 1) % math.max(#self.suggestions, 1) + 1
end

return Offer
