"""Tensors on any OpenCL device, and on the CPU when there is none.

Functions have the names and meanings of the Python array API standard.
"""

import pkgutil as _pkgutil

# An editable install has the compiled parts in another folder.
__path__ = _pkgutil.extend_path(__path__, __name__)

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

# On Windows this tells where the extension's libraries are, so it comes first.
from clatch import _system as _system

# isort: split
from clatch import _inspection, _native
from clatch._creation import *
from clatch._devices import *
from clatch._dtypes import *
from clatch._elementwise import *
from clatch._errors import *
from clatch._exchange import *
from clatch._formula import *
from clatch._gathering import *
from clatch._graph import *
from clatch._images import *
from clatch._inspection import *
from clatch._layers import *
from clatch._manipulation import *
from clatch._matrices import *
from clatch._products import *
from clatch._promotion import *
from clatch._random import *
from clatch._reductions import *
from clatch._rows import *
from clatch._sampling import *
from clatch._searching import *
from clatch._sets import *
from clatch._tensor import *
from clatch._training import *

__version__ = _native.version
__array_api_version__ = _inspection.VERSIONS[-1]
newaxis = None
