import type { LoaderContext } from '@consort/backends'
import type { Catalog } from '../catalog.ts'
import type { Controller } from './controller.ts'

/** Model control as a model's own code asks for it. */
export function scriptControl(controller: () => Controller, catalog: Catalog): LoaderContext['control'] {
  return async (request, script) => {
    const { model } = request
    if (request.action === 'ready') return (await catalog.find(model, request.version)?.isReady()) ?? false
    if (request.action === 'load') await controller().load(model, request, script)
    else await controller().unload(model, request.dependents, script)
    return true
  }
}
