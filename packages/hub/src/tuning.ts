/** The numbers in the configs that `consort add` writes. */
export const TUNING = {
  text: { maxBatchSize: 32, instances: 1, maxPadding: 0.2 },
  image: { maxBatchSize: 8, instances: 1 },
  denseMaxBatchSize: 32,
  /** How many labels a classifier gives, where only one can be right. */
  topLabels: 5,
  /** For a chat model that is converted, if its name has no quantisation. */
  ggufType: 'F16',
} as const
