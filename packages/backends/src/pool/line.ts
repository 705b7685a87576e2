/** Takes out a member, which in a line of jobs is nearly always the first. */
export function removeFrom<T>(line: T[], member: T): void {
  if (line[0] === member) line.shift()
  else line.splice(line.indexOf(member), 1)
}
