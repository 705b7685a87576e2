/** What a device's workers have done. It outlasts them, so that it only ever grows. */
export interface DeviceUsage {
  /** Summed over the workers: the time for which each had a job. */
  busyUs: number
  restarts: number
}

/** By the device's name. */
export class DeviceUsages extends Map<string, DeviceUsage> {
  of(device: string): DeviceUsage {
    if (!this.has(device)) this.set(device, { busyUs: 0, restarts: 0 })
    return this.get(device)!
  }
}
