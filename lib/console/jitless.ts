// zod would try `eval` when it builds its first schema, and the page's content security policy forbids that. The setting
// is a module of its own so that main.tsx can import it before any module that builds a schema.
import { config } from 'zod';

config({ jitless: true });
