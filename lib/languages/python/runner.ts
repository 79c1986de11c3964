// Starts a Python program on the pinned interpreter.
import { z } from 'zod';

/** The loader makes this, and it reaches the runner in a ticket. */
const PythonWorkloadSchema = z.object({
  kind: z.literal('python'),
  folder: z.string(),
  /** The entry point, from `folder`. It is `.` for the folder's `__main__.py`. */
  entry: z.string(),
});
export type PythonWorkload = z.infer<typeof PythonWorkloadSchema>;
