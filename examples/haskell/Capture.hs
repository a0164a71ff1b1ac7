{-# LANGUAGE MagicHash, UnliftedFFITypes #-}

-- | Captures raw addresses and stacks, for wherefrom to resolve later.
-- Nothing here reads the info-table map, so the runtime never has to build its hash table of it.
module Capture (infoPointer, rawStack, request) where

import Control.Exception (bracket)
import Data.List (intercalate)
import Foreign
import Foreign.C
import GHC.Exts (StackSnapshot#)
import GHC.Stack.CloneStack (StackSnapshot (..), cloneMyStack)
import Numeric (showHex)

-- These calls are unsafe so that the garbage collector cannot move anything while they run.
foreign import ccall unsafe capture_info_pointer :: StablePtr a -> IO Word
foreign import ccall unsafe capture_stack :: StackSnapshot# -> Ptr Word -> Int -> IO Int
foreign import ccall unsafe capture_images :: IO CString

-- | The address that whereFrom would look up. It does not evaluate the value.
infoPointer :: a -> IO Word
infoPointer value = bracket (newStablePtr value) freeStablePtr capture_info_pointer

-- | At most so many words from the top of this thread's stack.
rawStack :: Int -> IO [Word]
rawStack limit = do
  StackSnapshot stack <- cloneMyStack
  allocaArray limit $ \buffer -> do
    count <- capture_stack stack buffer limit
    peekArray count buffer
{-# NOINLINE rawStack #-}

-- | A body for POST /api/v1/stacks, of some info pointers and a stack.
request :: [Word] -> [Word] -> IO String
request pointers stack = do
  images <- bracket capture_images free peekCString
  pure $ "{\"images\": [" ++ images ++ "], \"stacks\": [{\"addresses\": " ++ list pointers ++ "}, {\"ghc_words\": " ++ list stack ++ "}]}"
  where
    list words' = "[" ++ intercalate ", " [show ("0x" ++ showHex word "") | word <- words'] ++ "]"
