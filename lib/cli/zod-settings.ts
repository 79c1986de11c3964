// Turns off Zod's compilation of schemas. A command uses most schemas once, so compiling them would cost more than it
// saves. This module must be imported before any schema is made.
import { z } from 'zod';

z.config({ jitless: true });
