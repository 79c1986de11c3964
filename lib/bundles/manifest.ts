// A bundle is a zip of `manifest.json` and, for each file that it lists, `files/PATH`.
import { z } from 'zod';
import { FormatVersion } from '../model/formats.ts';
import { MAX_BUNDLE_FILES, MAX_WHEELS_BYTES } from '../model/limits.ts';
import { Sha256Schema } from '../model/names.ts';
import { LeftOutSchema } from './left-out.ts';
import { foldersAbove, insidePath } from './paths.ts';

export const MANIFEST_NAME = 'manifest.json';
export const memberName = (path: string): string => `files/${path}`;

const InsideSchema = z.string().refine((path) => insidePath(path) === path, 'expected a path inside the project');
const EntrySchema = InsideSchema.min(1, 'expected a path inside the project');

const BundledFileSchema = z.object({
  path: EntrySchema,
  size: z.int().nonnegative(),
  sha256: Sha256Schema,
  executable: z.boolean(),
  mode: z.int().min(0).max(0o777).optional(),
});
export type BundledFile = z.infer<typeof BundledFileSchema>;

/** A symbolic link to a package's folder. Both paths are relative to the project's root. */
const LinkSchema = z.object({ path: EntrySchema, target: InsideSchema });
export type Link = z.infer<typeof LinkSchema>;

/** A link inside another link would be made wherever that one leads, and could then point out of the project. */
function noneInsideAnother(links: Link[]): boolean {
  const paths = new Set(links.map(({ path }) => path));
  return links.every(({ path }) => !foldersAbove(path).some((folder) => paths.has(folder)));
}

export const totalSize = (files: { size: number }[]): number => files.reduce((sum, file) => sum + file.size, 0);

export const ManifestSchema = z
  .object({
    v: FormatVersion,
    /** The project's folder, in a bundle that starts higher up. The paths of `files` and `folders` start at the top. */
    root: EntrySchema.optional(),
    /** The absolute path that the program takes the project's folder to have. */
    cwd: z.string().startsWith('/').optional(),
    files: z
      .array(BundledFileSchema)
      .max(MAX_BUNDLE_FILES)
      .refine((files) => totalSize(files) <= MAX_WHEELS_BYTES, `expected at most ${MAX_WHEELS_BYTES} bytes in all`),
    links: z.array(LinkSchema).max(MAX_BUNDLE_FILES).refine(noneInsideAnother, 'expected no link in a link').optional(),
    /** The empty folders. */
    folders: z.array(EntrySchema).max(MAX_BUNDLE_FILES).optional(),
    leftOut: z.array(LeftOutSchema).optional(),
  })
  .refine(({ root, links }) => !(root && links), 'expected no links in a bundle with a root');
export type Manifest = z.infer<typeof ManifestSchema>;
