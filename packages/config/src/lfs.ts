/** Ends a sentence that starts with the name of a file. */
export const IS_LFS_POINTER = "is a Git LFS pointer, not the file itself; run 'git lfs pull' in its repository"

/** Whether this is what a clone made without Git LFS holds in place of a large file. */
export function isLfsPointer(text: string): boolean {
  return /^version https:\/\/(git-lfs|hawser)\.github\.com\/spec\/v1\r?\n/.test(text)
}

export const LARGEST_POINTER_BYTES = 1024
