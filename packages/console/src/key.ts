// The API key, which is kept until the tab is closed.
const ITEM = `consort key for ${globalThis.location?.pathname}`

let key: string | undefined

export function apiKey(): string | undefined {
  try {
    key ??= sessionStorage.getItem(ITEM) ?? undefined
  } catch {
    // Storage can be switched off.
  }
  return key
}

export function setApiKey(value: string): void {
  key = value
  try {
    sessionStorage.setItem(ITEM, value)
  } catch {
    // Then it lasts until the page is loaded again.
  }
}
