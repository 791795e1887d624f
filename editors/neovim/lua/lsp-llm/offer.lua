--- The suggestions on offer at the cursor, followed while the user types through them.
local cursor = require('lsp-llm.cursor')

---@class lsp-llm.Suggestion
---@field text string What is left to insert.
---@field command? lsp.Command Tells the server that it was taken.

---@class lsp-llm.Offer
---@field place lsp-llm.Place
---@field suggestions lsp-llm.Suggestion[] Alternatives, in the order in which they came.
---@field index integer The one on show.
---@field private tail string The line's text after the cursor.
---@field private growth? { at: integer, length: integer } The end that came with no key pressed.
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
        offer.index, offer.growth = #offer.suggestions, self.growth
      end
    end
  end
  return offer
end

--- Shows an automatic suggestion, unless it would take back text that is on show.
---@param by_key boolean Whether it is the direct answer to a key.
function Offer:grow(suggestion, by_key)
  local before = self:shown() and self:shown().text or ''
  if not vim.startswith(suggestion.text, before) then
    return
  end
  if suggestion.text ~= before and (before ~= '' or not by_key) then
    self.growth = { at = vim.uv.now(), length = #suggestion.text - #self:seen() }
  end
  self.suggestions[self.index] = suggestion
end

--- Adds the suggestions that are new, and shows the first of them.
---@return boolean # Whether there was one.
function Offer:add(suggestions)
  local count = #self.suggestions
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
  self.growth = nil
end

--- The text on show, less what appeared too lately for the user to have seen it.
function Offer:seen()
  local text = self:shown() and self:shown().text or ''
  if self.growth and cursor.is_too_new(self.growth.at) then
    return text:sub(1, -self.growth.length - 1)
  end
  return text
end

--- Inserts the start of the suggestion on show. The next key may take all the rest.
function Offer:insert(text)
  local row, column = self.place.row, self.place.column
  vim.api.nvim_buf_set_text(0, row, column, row, column, vim.split(text, '\n'))
  cursor.move_past(text, row, column)
  self.growth = nil
end

return Offer
