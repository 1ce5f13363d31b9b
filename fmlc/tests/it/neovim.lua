-- Edits shop.fml through Neovim's own client. The test that starts this reads the saved file.

---@param what string
---@param holds fun(): any
local function await(what, holds)
  assert(vim.wait(60000, function() return holds() and true or false end, 10), "no " .. what)
end

---@param pattern string
---@return boolean
local function has(pattern)
  return vim.fn.search(pattern, "cnw") > 0
end

vim.cmd.edit("shop.fml")
await("client", function() return vim.lsp.get_clients({ bufnr = 0 })[1] end)
local client = vim.lsp.get_clients({ bufnr = 0 })[1]

-- A typo after two emoji is marked in the right column, and its quick fix fixes it.
vim.cmd([[%substitute/\.it\.tale/.it.tael/]])
await("diagnostic", function() return vim.diagnostic.get(0)[1] end)
local typo = vim.diagnostic.get(0)[1]
assert(vim.api.nvim_buf_get_text(0, typo.lnum, typo.col, typo.lnum, typo.end_col, {})[1] == "tael")
vim.api.nvim_win_set_cursor(0, { typo.lnum + 1, typo.col })
vim.lsp.buf.code_action({ apply = true })
await("fix", function() return has([[\.it\.tale]]) and #vim.diagnostic.get(0) == 0 end)
await("colour", function()
  local token = (vim.lsp.semantic_tokens.get_at_pos(0, typo.lnum, typo.col) or {})[1]
  return token and token.type == "property"
end)

-- A field is completed in an action that is not closed yet.
vim.cmd([[%substitute/\.it\.tale }}/.it.t/]])
vim.fn.search([[\.it\.\zst]])
local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
local items = client:request_sync("textDocument/completion", place, 60000, 0).result
assert(vim.deep_equal(vim.tbl_map(function(item) return item.label end, items), { "tale", "mood", "order-id" }))
vim.lsp.util.apply_text_edits({ items[1].textEdit }, vim.api.nvim_get_current_buf(), client.offset_encoding)
vim.cmd([[%substitute/\.it\.tale$/& }}/]])

vim.fn.search([[\.it\.\zstale]])
vim.lsp.buf.rename("body")
await("rename", function() return has("body: string") end)

vim.cmd([[%substitute/^set tone = /set   tone=/]])
vim.lsp.buf.format({ timeout_ms = 60000 })
vim.cmd.write()
