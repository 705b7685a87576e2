// tap puts its coverage loader into every Node process and thread that a test starts. Coverage is off, the loader takes
// longer to start than a server does, and a server under test should be the one that users run.
import processOnSpawn from 'process-on-spawn'

processOnSpawn.removeAllListeners()
process.env.NODE_OPTIONS &&= process.env.NODE_OPTIONS.replace(
  /"?--(import|loader)=[^ ]*@tapjs\/processinfo[^ ]*/g,
  '',
).trim()
